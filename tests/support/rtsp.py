"""Cameras for tests and benchmarks: MediaMTX on loopback, and clips published to it in a loop."""

import itertools
import json
import threading
import time
from pathlib import Path

import av

from tests.support.servers import Server, free_port, make_certificate, wait_for


class RtspServer(Server):
    """MediaMTX with only RTSP on. Anyone may publish; with `logins`, reading needs one of them.

    `logins` maps user names to passwords. `udp` and `tls` each add a way to read.
    """

    def __init__(self, folder, *, logins=None, udp=False, tls=False, port=None):
        port = port or free_port()
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "logLevel": "info",
            "readTimeout": "1h",  # a paused publisher stays connected, like a stalled camera
            "rtspAddress": f"127.0.0.1:{port}",
            "rtspTransports": ["tcp", "udp"] if udp else ["tcp"],
            "rtspAuthMethods": ["digest"],
            "authInternalUsers": _users(logins),
            "paths": {"all_others": {}},
        }
        if udp:
            settings["rtpAddress"], settings["rtcpAddress"] = _udp_pair()
            settings["srtpAddress"], settings["srtcpAddress"] = _udp_pair()
        if tls:
            self.tls_port = free_port()
            self.certificate, key = make_certificate(folder)
            settings["rtspEncryption"] = "optional"
            settings["rtspsAddress"] = f"127.0.0.1:{self.tls_port}"
            settings["rtspServerCert"], settings["rtspServerKey"] = str(self.certificate), str(key)
        config = Path(folder, f"mediamtx-{port}.yml")
        config.write_text(json.dumps(settings))
        super().__init__(["mediamtx", config], port, cwd=folder)

    def url(self, path):
        return f"rtsp://127.0.0.1:{self.port}/{path}"

    def publish(self, clip, path, **options):
        """A `Publisher` of a video file at `self.url(path)`, to use in a `with` block."""
        return Publisher(clip, self.url(path), **options)


def _udp_pair():
    port = free_port() & ~1  # RTP needs an even port, and RTCP the next
    return f"127.0.0.1:{port}", f"127.0.0.1:{port + 1}"


def _users(logins):
    readers = logins or {"any": ""}
    return [{"user": "any", "permissions": [{"action": "publish"}]}] + [
        {"user": user, "pass": password, "permissions": [{"action": "read"}]}
        for user, password in readers.items()
    ]


class Publisher:
    """Sends a clip's packets as they are, over and over at its own pace, from a thread.

    It connects again if the server restarts. The clip must have no B-frames.
    `edit(number, packet)` may change each packet, or return None to drop it.
    `on_sent(number)` is called as each goes out; `number % len(publisher)` is the clip's frame.
    """

    def __init__(self, clip, url, *, speed=1.0, edit=None, on_sent=None):
        self.url, self.speed, self.edit, self.on_sent = url, speed, edit, on_sent
        self.sent = 0
        self.flowing = threading.Event()  # clear it to stall the stream with the connection open
        self.flowing.set()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._publish_forever, daemon=True)
        self._clip = av.open(str(clip))
        self._stream = self._clip.streams.video[0]
        self._packets = [packet for packet in self._clip.demux(self._stream) if packet.size]
        self._frame_s = 1 / self._stream.guessed_rate

    def __len__(self):
        return len(self._packets)

    def start(self):
        self._thread.start()
        wait_for(lambda: self.sent)
        return self

    def stop(self):
        self._stopped.set()
        self._thread.join()
        self._clip.close()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def _publish_forever(self):
        options = {"rtsp_transport": "tcp", "timeout": "5000000"}
        while not self._stopped.is_set():
            try:
                with av.open(self.url, "w", format="rtsp", options=options) as output:
                    self._publish(output)
            except av.FFmpegError:
                self._stopped.wait(0.2)

    def _publish(self, output):
        stream = output.add_stream_from_template(self._stream)
        output.start_encoding()
        began = time.monotonic()
        for number in itertools.count():
            due = began + number * self._frame_s / self.speed
            if self._stopped.wait(max(0, due - time.monotonic())):
                return
            packet = self._packet(number)
            packet = self.edit(number, packet) if self.edit else packet
            if packet is not None and self.flowing.is_set():
                packet.stream = stream
                output.mux(packet)
                self.sent += 1
                if self.on_sent:
                    self.on_sent(number)

    def _packet(self, number):
        original = self._packets[number % len(self)]
        packet = av.Packet(original.size)
        packet.update(original)
        packet.is_keyframe = original.is_keyframe
        packet.time_base = self._frame_s
        packet.pts = packet.dts = number
        return packet
