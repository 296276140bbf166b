"""Real servers for tests and benchmarks, each a process of its own on a loopback port."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

import pytest


def require(program):
    """The path of a program. Without it the test is skipped, or under CI fails."""
    path = shutil.which(program, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, timeout_s=60, every_s=0.05):
    """Poll until `condition()` is true, and return what it gave."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} did not come true in {timeout_s} s")
        time.sleep(every_s)
    return result


def make_certificate(folder):
    """A self-signed certificate for 127.0.0.1 and localhost: the paths of it and of its key."""
    certificate, key = Path(folder, "certificate.pem"), Path(folder, "key.pem")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    names = "subjectAltName=DNS:localhost,IP:127.0.0.1"
    arguments = [*request.split(), "-addext", names, "-out", certificate, "-keyout", key]
    subprocess.run([require("openssl"), *arguments], check=True, capture_output=True)
    return certificate, key


class Server:
    """A program that listens on `port`. It can be stopped and started again.

    As a context manager it runs for the length of the block.
    """

    def __init__(self, command, port, cwd=None, env=None):
        self.command = [require(str(command[0])), *map(str, command[1:])]
        self.port, self.cwd, self.env = port, cwd, env
        self.process = None
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115 - closed on leaving

    @property
    def log(self):
        self._output.seek(0)
        return self._output.read().decode(errors="replace")

    def start(self):
        self.process = subprocess.Popen(
            self.command,
            cwd=self.cwd,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
        )
        wait_for(lambda: self.process.poll() is not None or is_listening(self.port))
        assert self.process.poll() is None, f"{self.command[0]} did not start:\n{self.log}"
        return self

    def stop(self):
        """Ask it to end, and kill it if it will not."""
        self.process.terminate()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        self._output.close()


class Redis(Server):
    """Keeps nothing on disk unless `options`, such as "--appendonly", "yes", say so."""

    def __init__(self, folder, *options, password=None, port=None):
        port = port or free_port()
        command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
        command += ["--dir", folder, *(["--requirepass", password] if password else []), *options]
        super().__init__(command, port)
        login = f":{quote(password, safe='')}@" if password else ""
        self.url = f"redis://{login}127.0.0.1:{port}"
