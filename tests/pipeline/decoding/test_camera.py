"""Cameras that fail, against real servers."""

import gc
import socket
import ssl
import threading
import time
from contextlib import suppress

import psutil
import pytest

from pipeline.decoding import camera, camera_backlog, camera_health
from pipeline.decoding.errors import VideoError
from pipeline.demo import MjpegHandler, made_up_camera
from tests.support.feeds import Watched, mjpeg_camera
from tests.support.rtsp import RtspServer
from tests.support.servers import make_certificate, wait_for
from tests.support.video import Scene, Visit, write_video

WALK = Scene((Visit(0, 2, face_px=32),), size=(160, 120))
PASSWORD = "p@ss#w%rd/"


def has_picture(look):
    return look.patch is not None


def is_down(look):
    return look.state == "down"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "walk.mp4"
    return write_video(path, WALK, duration_s=2, fps=20, keyframe_gap_s=0.25)


@pytest.fixture(scope="module")
def server(tmp_path_factory, clip):
    folder = tmp_path_factory.mktemp("server")
    with RtspServer(folder, udp=True, tls=True) as server, server.publish(clip, "walk"):
        yield server


@pytest.fixture(autouse=True)
def _no_grace(monkeypatch):
    monkeypatch.setattr(camera_health, "GRACE_S", 0)


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_rtsp_gives_a_whole_picture_and_then_changes(server, transport):
    began, logged = time.time(), len(server.log)
    with Watched(server.url("walk"), transport=transport) as watched:
        first = watched.first(has_picture)
        watched.first(lambda look: look.patch and not look.patch.whole)
        watched.feed.request_whole()
        watched.until(lambda look: look.patch and look.patch.whole)
    assert (first.patch.whole, first.patch.display_size, first.state) == (True, (160, 120), "up")
    assert began <= first.time <= time.time()
    assert [look.number for look in watched.looks] == list(range(len(watched.looks)))
    assert f"with {transport.upper()}" in server.log[logged:]


def test_rtsps_trusts_only_the_right_certificate_unless_told_to_trust_any(server, tmp_path):
    url = f"rtsps://127.0.0.1:{server.tls_port}/walk"
    for options in ({}, {"ca_file": make_certificate(tmp_path)[0]}):
        with Watched(url, **options) as watched:
            assert "self-signed" in watched.first(is_down).problem
    for options in ({"ca_file": server.certificate}, {"verify_tls": False}):
        with Watched(url, **options) as watched:
            assert watched.first(has_picture).state == "up"


def test_https_checks_the_certificate_too(tmp_path):
    certificate, key = make_certificate(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    class Secure(MjpegHandler):
        def __init__(self, plain, *rest):
            with suppress(OSError), context.wrap_socket(plain, server_side=True) as secure:
                super().__init__(secure, *rest)

    with made_up_camera(Secure) as url:
        with Watched(url.replace("http", "https")) as watched:
            assert "self-signed" in watched.first(is_down).problem
        with Watched(url.replace("http", "https"), ca_file=certificate) as watched:
            assert watched.first(has_picture).state == "up"


def test_mjpeg_is_timed_by_its_arrival_and_not_as_25_frames_a_second():
    with mjpeg_camera(WALK.bgr, fps=4) as url, Watched(url) as watched:
        first = watched.first(has_picture)
        later = watched.first(lambda look: look.patch and look.frame >= 6)
    assert later.offset - first.offset == pytest.approx(later.time - first.time, abs=0.3)


def test_a_camera_that_is_down_at_the_start_and_again_later_comes_back(tmp_path, clip, caplog):
    server = RtspServer(tmp_path)
    with Watched(server.url("a")) as watched:
        assert "connection refused" in watched.first(is_down).problem
        with server, server.publish(clip, "a"):
            before = watched.first(has_picture)
            server.kill()
            watched.until(is_down)
            server.start()
            after = watched.until(has_picture)
    assert after.patch.whole
    assert (after.run, after.offset > before.offset) == (before.run, True)
    assert watched.total("reconnects") == 1
    assert "test is down: connection refused" in caplog.text


def test_a_camera_that_accepts_and_says_nothing_is_called_again(tmp_path, clip):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = RtspServer(tmp_path, port=silent.getsockname()[1])
        with Watched(server.url("a"), timeout_s=1.0) as watched, silent.accept()[0]:
            assert watched.first(is_down).problem == "it did not answer for 1 s"
            assert watched.looks[0].state == "connecting"
            silent.close()
            with server, server.publish(clip, "a"):
                assert watched.first(has_picture).state == "up"


def test_a_stall_mid_stream_is_noticed_and_outlived(server, clip):
    url = server.url("stall")
    with server.publish(clip, "stall") as publisher, Watched(url, timeout_s=1.0) as watched:
        watched.first(has_picture)
        publisher.flowing.clear()
        assert watched.until(is_down).problem == "it sent no video for 1 s"
        publisher.flowing.set()
        assert watched.until(has_picture).patch.whole


def test_waiting_for_a_keyframe_a_minute_away_is_not_a_stall(server, tmp_path):
    still = Scene(size=(64, 48))
    clip = write_video(tmp_path / "a.mp4", still, duration_s=60, fps=10, keyframe_gap_s=60)
    with server.publish(clip, "long", speed=20) as publisher:
        wait_for(lambda: publisher.sent > 20)
        with Watched(server.url("long"), timeout_s=1.5) as watched:
            picture = watched.first(has_picture)
    assert publisher.sent >= len(publisher) == 600
    assert picture.number > 0, "it says that it is alive while it waits"
    assert {look.state for look in watched.looks} <= {"connecting", "up"}
    assert watched.total("reconnects") == 0


def test_video_that_never_gives_a_picture_does_not_pass_for_up(server, clip, monkeypatch):
    def lose_keyframes(number, packet):  # but the first, without which MediaMTX sends nothing
        return None if number and packet.is_keyframe else packet

    monkeypatch.setattr(camera_health, "BLIND_S", 0.3)
    monkeypatch.setattr(camera_health, "GRACE_S", 60)
    with server.publish(clip, "blind", edit=lose_keyframes) as publisher:
        wait_for(lambda: publisher.sent > 15)  # so that the first is long gone
        with Watched(server.url("blind")) as watched:
            assert "no keyframe" in watched.first(is_down).problem
            assert watched.until(lambda look: look.counts.reconnects).state == "down"
            monkeypatch.setattr(camera_health, "BLIND_S", 60)
            publisher.edit = None
            assert watched.until(has_picture).state == "up"


def test_damaged_packets_are_counted_and_the_stream_goes_on(server, clip):
    def damage(number, packet):
        if number % 5 == 2:  # keep the first bytes, which say what the packet is
            packet.update(bytes(packet)[:6].ljust(packet.size, b"\xff"))
        return packet

    with server.publish(clip, "damaged", edit=damage), Watched(server.url("damaged")) as watched:
        wait_for(lambda: watched.total("damaged_packets") >= 2)
        assert watched.until(has_picture).state == "up"
    assert watched.total("reconnects") == 0


def test_a_wrong_password_is_said_plainly_and_tried_again_slowly(caplog):
    requests = []
    with (
        mjpeg_camera(WALK.bgr, login="admin:right", requests=requests) as url,
        Watched(url.replace("//", "//admin:hunter2@")) as watched,
    ):
        refusal = watched.first(lambda look: look.state == "refused")
        watched.first(lambda look: look.number == refusal.number + 2)  # time for three quick tries
    assert refusal.problem == "wrong username or password"
    assert len(list(filter(None, requests))) == 1
    assert "wrong username or password" in caplog.text
    assert "hunter2" not in caplog.text + repr(watched.looks)


def test_rtsp_digest_takes_an_awkward_password_typed_as_it_is(tmp_path, clip):
    password = "p@ss#w$rd+&"  # MediaMTX allows no % or / in one
    with RtspServer(tmp_path, logins={"admin": password}) as server, server.publish(clip, "a"):
        with Watched(server.url("a").replace("//", f"//admin:{password}@")) as watched:
            assert watched.first(has_picture).state == "up"
        with Watched(server.url("a")) as watched:
            assert "wants a username" in watched.first(lambda look: look.state == "refused").problem


@pytest.mark.parametrize(
    ("typed", "camera_wants"),
    [
        (f"admin:{PASSWORD}@HOST/", {"login": f"admin:{PASSWORD}"}),
        ("admin:p%40ss%23w%25rd%2F@HOST/", {"login": f"admin:{PASSWORD}"}),
        ("HOST/video?user=admin&pwd=p@ss#rd", {"path": "/video?user=admin&pwd=p@ss%23rd"}),
        ("HOST/admin/p@ss/1", {"path": "/admin/p@ss/1"}),
    ],
)
def test_a_password_reaches_the_camera_from_anywhere_in_the_url(typed, camera_wants):
    with (
        mjpeg_camera(WALK.bgr, **camera_wants) as url,
        Watched("http://" + typed.replace("HOST", url.removeprefix("http://"))) as watched,
    ):
        assert watched.first(has_picture).state == "up"
    assert "p@ss" not in repr(watched.looks)


@pytest.mark.parametrize(
    "answer",
    [b"<html>Log in</html>", b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n"],
    ids=["page", "playlist"],
)
def test_an_answer_that_is_not_video_is_explained_and_not_followed(answer):
    paths = set()

    class Handler(MjpegHandler):
        def do_GET(self):
            paths.add(self.path)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + answer)

    with made_up_camera(Handler) as url, Watched(f"{url}/live.m3u8") as watched:
        assert "not video" in watched.first(is_down).problem
    assert paths == {"/live.m3u8"}


def test_a_busy_detector_makes_it_skip_looks_and_count_them(server):
    busy = threading.Event()
    with Watched(server.url("walk"), busy=busy.is_set) as watched:
        watched.first(has_picture)
        busy.set()
        skipping = watched.until(lambda look: look.counts.dropped_looks.get("overload", 0) > 1)
        busy.clear()
        watched.until(has_picture)
    assert skipping.patch is None


def test_after_being_held_up_it_jumps_to_the_present(server, clip):
    held = {}

    def hold_once(look):
        if look.patch and not held:
            sent = publisher.sent
            wait_for(lambda: publisher.sent > sent + 40)  # two seconds of video
            held.update(number=look.number, until=time.time())

    with (
        server.publish(clip, "held") as publisher,
        Watched(server.url("held"), on_look=hold_once) as watched,
    ):
        after = watched.first(lambda look: held and look.patch and look.number > held["number"])
    assert after.time > held["until"] - camera_backlog.LATE_S
    assert sum(look.counts.dropped_looks.get("overload", 0) for look in watched.looks) >= 5
    assert watched.total("decoded") < watched.total("frames") - 15


def test_quick_reconnects_are_no_outage_and_leak_no_descriptor_or_thread(monkeypatch):
    class Brief(MjpegHandler):
        def jpegs(self):
            return [next(iter(super().jpegs()))] * 4

    monkeypatch.setattr(camera, "RETRY_S", (0.01, 0.01))
    monkeypatch.setattr(camera_health, "GRACE_S", 60)
    gc.collect()
    gc.disable()  # so that only closing counts
    try:
        descriptors, threads = psutil.Process().num_fds(), threading.active_count()
        with made_up_camera(Brief) as url, Watched(url) as watched:
            wait_for(lambda: watched.total("reconnects") >= 20)
        assert wait_for(lambda: psutil.Process().num_fds() <= descriptors, timeout_s=20)
        assert wait_for(lambda: threading.active_count() <= threads, timeout_s=20)
    finally:
        gc.enable()
    assert not any(map(is_down, watched.looks))


def test_stopping_does_not_wait_for_a_silent_camera():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"rtsp://127.0.0.1:{silent.getsockname()[1]}/a"
        with Watched(url, timeout_s=120.0) as watched:
            call, _ = silent.accept()
        assert not watched.thread.is_alive()
        call.close()


def test_a_file_plays_once_at_its_own_pace(clip):
    with Watched(str(clip)) as watched:
        last = watched.first(lambda look: look.ending)
        wait_for(lambda: not watched.thread.is_alive())
    assert last.ending.frames == watched.total("frames") == 40
    assert last.time - watched.looks[0].time > 1.5


def test_a_file_that_is_not_video_is_an_error():
    with pytest.raises(VideoError, match="not a video"), Watched(__file__) as watched:
        watched.thread.join()
