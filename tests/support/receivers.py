"""The far ends of the outputs: an HTTP server, Mosquitto, and a client that listens to it."""

import getpass
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.servers import Server, free_port, wait_for


class HttpReceiver:
    """Keeps each request, and answers it with the status that `answer(event)` gives."""

    def __init__(self, answer=lambda event: 204, certificate=None):
        self.answer, self.certificate, self.port = answer, certificate, free_port()
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}"
        self.requests = []

    @property
    def events(self):
        return [request.event for request in self.requests if request.status < 300]

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                request = SimpleNamespace(path=self.path, headers=self.headers, body=body)
                request.event = json.loads(body)
                request.status = receiver.answer(request.event)
                receiver.requests.append(request)
                self.send_response(request.status)
                self.send_header("location", "/elsewhere")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self.certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self.certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Mosquitto(Server):
    """Keeps its sessions when it is stopped. Anyone may use `port`; `more` adds to its config."""

    def __init__(self, folder, more=""):
        port, config = free_port(), folder / "mosquitto.conf"
        config.write_text(
            f"user {getpass.getuser()}\nper_listener_settings true\n"
            f"persistence true\npersistence_location {folder}/\n"
            f"listener {port} 127.0.0.1\nallow_anonymous true\n{more}\n"
        )
        super().__init__(["mosquitto", "-c", config], port)
        self.url = f"mqtt://127.0.0.1:{port}"


class Subscriber:
    """Hears every topic, in a session that the broker keeps for it while it is away."""

    def __init__(self, broker, name="subscriber"):
        self.messages, subscribed = [], threading.Event()
        self._client = client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.on_message = lambda _c, _u, sent: self.messages.append((sent.topic, sent.payload))
        client.on_subscribe = lambda *_: subscribed.set()
        client.reconnect_delay_set(0.1, 0.1)
        client.connect("127.0.0.1", broker.port)
        client.subscribe("#", qos=1)
        client.loop_start()
        wait_for(subscribed.is_set)
        self.publish = client.publish

    @property
    def latest(self):
        return dict(self.messages.copy())

    def on(self, topic):
        return [payload for name, payload in self.messages.copy() if name == topic]

    @property
    def events(self):
        return [json.loads(payload) for payload in self.on("facesieve/events")]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()
