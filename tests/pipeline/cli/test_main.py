import os
import pkgutil
import re
import signal
import socket
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from pipeline import cli
from pipeline.config.schema import CameraTable, FileTable

FACESIEVE = [sys.executable, "-m", "pipeline"]


def test_help_lists_every_command_module_and_imports_no_heavy_library():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", *FACESIEVE[1:], "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    modules = {module.name for module in pkgutil.iter_modules(cli.__path__)} - {"options"}
    assert set(re.findall(r"^  (\w+)  ", shown.stdout, re.MULTILINE)) == modules
    imported = set(re.findall(r"\| +(\w+)$", shown.stderr, re.MULTILINE))
    assert "typer" in imported
    assert not imported & {"av", "cv2", "httpx", "numba", "numpy", "redis", "rich", "starlette"}


def test_version(capsys):
    assert cli.run(["--version"]) == 0
    assert capsys.readouterr().out == f"facesieve {version('facesieve')}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["wach"], "Did you mean 'watch'?"),
        (["probe"], "Missing argument"),
        (["watch", "--min_face", "30"], "--min-face"),
        (["watch", "rtsp://cam", "--min-face", "3"], "--min-face must be a whole number from 12"),
        (["watch", "--workers", "rtsp://admin:hunter2@cam/a"], "--workers"),
        (["watch", "--url=rtsp://admin:hunter2@cam/a"], "No such option"),
        (["watch", "--password=hunter2"], "No such option"),
        (["watch", "--config", "rtsp://admin:hunter2@cam/a"], "cannot be read"),
        (["watch", "admin:hunter2@cam/a"], "neither a file nor a URL"),
        (["probe", "rtsp://cam", "rtsp://admin:two hunter2@cam/a"], "extra argument"),
        (["probe", "rtsp://cam", "http://cam/a?password=two hunter2"], "extra argument"),
        (["probe", "rtsp://cam", "admin:hunter2@cam/a"], "extra argument"),
        (["rtsp://admin:hunter2@cam/a"], "No such command"),
    ],
)
def test_wrong_usage_is_one_line_with_no_password(capsys, arguments, message):
    assert cli.run(arguments) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert "hunter2" not in err


def test_a_closed_pipe_gives_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([*FACESIEVE, "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (1, b"")


def test_ctrl_c_gives_no_traceback():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        command = [*FACESIEVE, "probe", f"rtsp://127.0.0.1:{silent.getsockname()[1]}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as probe, silent.accept()[0]:
            probe.send_signal(signal.SIGINT)
            assert (probe.stderr.read(), probe.wait()) == (b"", 130)


def test_the_manual_has_every_key():
    manual = (Path(__file__).parents[3] / "docs" / "configuration.md").read_text()
    keys = {*FileTable.__struct_fields__, *CameraTable.__struct_fields__}
    assert not {key for key in keys if not re.search(rf"`\[?{key}\b", manual)}
