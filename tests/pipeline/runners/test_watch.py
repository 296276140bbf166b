import os
import signal
import socket
from urllib.parse import quote

import psutil
import pytest

from pipeline.runners import watchdog
from pipeline.runners.cluster.connection import connect
from pipeline.runners.cluster.keys import Keys
from pipeline.runners.notes import Played
from pipeline.runners.processes import crew
from pipeline.runners.processes.channel import Channel
from tests.support.rtsp import RtspServer
from tests.support.running import send, wait_until_searched
from tests.support.servers import Redis, free_port, make_certificate, wait_for
from tests.support.video import Scene, Visit, write_video


def have_ended(processes):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))


def test_a_camera_becomes_events_and_counters_and_a_reload_leaves_it_alone(
    site, rtsp_server, runner
):
    path, always = site.folder.name, Scene((Visit(0, 2, start_at=(0.5, 0.5), end_at=(0.55, 0.5)),))
    clip = write_video(site.folder / "always.mp4", always, duration_s=2, fps=10)
    site.enter_context(rtsp_server.publish(clip, path))
    site.configure(dict.fromkeys(["door", "old"], rtsp_server.url(path)))
    watch = site.serve("watch", "--workers", 1, *runner)
    watch.until(lambda: watch.metrics().total("events_total", type="start") == 2)
    frames = watch.metrics().total("frames_total", source="door")
    watch.until(lambda: watch.metrics().total("frames_total", source="door") > frames)
    watch.until(lambda: watch.metrics().total("workers") == 3)

    site.config.write_text("[cameras.door]\nurl = 5")
    watch.process.send_signal(signal.SIGHUP)
    watch.until(lambda: "Not reloaded" in watch.log)
    (damaged := site.folder / "damaged.model").write_text("no model")
    site.config.write_text(f'model = "{damaged}"\n[cameras.door]\nurl = "{rtsp_server.url(path)}"')
    watch.process.send_signal(signal.SIGHUP)
    watch.until(lambda: watch.log.count("Not reloaded") == 2)
    site.configure(dict.fromkeys(["door", "new"], rtsp_server.url(path)))
    watch.process.send_signal(signal.SIGHUP)
    watch.until(lambda: watch.events(source="new") and watch.events(source="old", type="end"))
    assert watch.metrics().by("source", "source_up") == {"door": 1, "new": 1}
    assert not watch.events(source="door", type="end")

    workers = watch.workers()
    assert watch.stop() == 0
    assert have_ended(workers)
    assert sorted(record.source for record in site.stored()) == ["door", "new", "old"]
    assert all((site.out / record.snapshot).is_file() for record in site.stored())
    assert not site.unpaired(watch.events())


def test_a_killed_worker_is_replaced_and_none_outlives_its_parent(site, rtsp_server, busy_clip):
    site.enter_context(rtsp_server.publish(busy_clip, site.folder.name))
    site.configure(cameras := {"door": rtsp_server.url(site.folder.name)})
    watch = site.serve("watch")
    wait_until_searched(watch, cameras)
    send(watch.workers(), signal.SIGKILL)
    wait_until_searched(watch, cameras)
    [replacement] = watch.workers()
    watch.process.kill()
    wait_for(lambda: have_ended([replacement]))


def test_cameras_that_hang_or_drop_do_not_disturb_another(site, rtsp_server, busy_clip):
    good, dropped = site.folder.name, f"{site.folder.name}-dropped"
    site.enter_context(rtsp_server.publish(busy_clip, good))
    mute = site.enter_context(socket.create_server(("127.0.0.1", 0)))
    cameras = {name: rtsp_server.url(name) for name in (good, dropped)}
    site.configure(cameras | {"mute": f"rtsp://127.0.0.1:{mute.getsockname()[1]}/"})
    watch = site.serve("watch", "--workers", 1)
    with rtsp_server.publish(busy_clip, dropped):
        wait_until_searched(watch, cameras)
    watch.until(lambda: watch.metrics().total("source_state", state="down") == 2)
    wait_until_searched(watch, [good])
    assert watch.metrics().total("source_reconnects_total", source=good) == 0


def test_a_frozen_worker_is_replaced(monkeypatch):
    monkeypatch.setattr(crew, "HUNG_AFTER_S", 0.3)
    with crew.Crew() as workers:
        worker = workers.hire(crew.Role(name="segments"))
        frozen = worker.process
        frozen.send_signal(signal.SIGSTOP)
        wait_for(lambda: workers.poll(0.1) is not None and worker.process is not frozen)
    assert frozen.returncode == -signal.SIGKILL


def test_the_watchdog_names_only_a_call_that_has_run_out_of_time():
    with watchdog.watched(limit_s=2):
        assert [watchdog.tick() for _ in range(3)] == [None, None, "MainThread"]
    assert watchdog.tick() is None


def test_half_a_note_does_not_block_its_reader():
    left, right = socket.socketpair()
    with left, right:
        Channel(left).send(Played("door"))
        data, channel = right.recv(100), Channel(right)
        left.sendall(data[:-3])
        assert channel.receive() == []
        left.sendall(data[-3:] + data)
        assert channel.receive() == [Played("door")] * 2


def test_watching_files_ends_with_them_and_names_one_that_failed(site, runner):
    clip = write_video(site.folder / "clip.mp4", Scene((Visit(0, 1.5),)), duration_s=1.5)
    clip = clip.rename(clip.with_name(os.fsdecode(b"caf\xe9.mp4")))
    (text := site.folder / "text.mp4").write_text("no video")
    site.configure({})
    watch = site.serve("watch", clip, text, "--workers", 1, *runner)
    assert watch.process.wait(90) == 1
    assert watch.log.splitlines()[-1].startswith("facesieve: text.mp4: ")
    [start] = watch.events(type="start")
    assert (start["source"], site.unpaired(watch.events())) == (
        "caf\N{REPLACEMENT CHARACTER}.mp4",
        [],
    )


def test_a_damaged_model_is_wrong_usage(site, busy_clip):
    site.configure({"door": busy_clip})
    (model := site.folder / "damaged.model").write_text("no model")
    watch = site.serve("watch", "--model", model)
    assert watch.process.wait(90) == 2
    assert "damaged.model" in watch.log.splitlines()[-1]


@pytest.fixture
def guarded_redis(site):
    """A Redis with TLS and a password, which logs every write; and its URL."""
    certificate, key = make_certificate(site.folder)
    options = ["--tls-port", port := free_port(), "--tls-auth-clients", "no", "--appendonly", "yes"]
    options += ["--tls-cert-file", certificate, "--tls-key-file", key]
    site.enter_context(Redis(site.folder, *options, password="Queue@S3cret/#"))
    return (
        f"rediss://:{quote('Queue@S3cret/#', safe='')}@localhost:{port}?ssl_ca_certs={certificate}"
    )


def test_no_password_shows_anywhere(site, busy_clip, guarded_redis):
    server = site.enter_context(RtspServer(site.folder, logins={"admin": "Cam@S3cret#"}))
    site.enter_context(server.publish(busy_clip, "S3cret-path"))
    url = f"rtsp://admin:{{}}@127.0.0.1:{server.port}/S3cret-path"
    cameras = {
        "door": url.format("Cam%40S3cret%23"),
        "refused": url.format("Wrong-S3cret"),
        "down": f"rtsp://admin:Down-S3cret@127.0.0.1:{free_port()}/?password=S3cret",
    }
    site.configure(cameras)
    watch = site.serve("watch", "--workers", 1, env={"FACESIEVE_REDIS": guarded_redis})
    states = {"door": "up", "refused": "refused", "down": "down"}
    for name, state in states.items():
        watch.until(lambda: watch.metrics().total("source_state", source=name, state=state))  # noqa: B023
    watch.until(lambda: watch.events(type="start"))

    with connect(guarded_redis) as client:
        client.xadd(Keys("default").reports, {"report": b"junk"})
        client.xadd(Keys("default").looks("camera:door"), {"junk": b"junk"})
    watch.until(lambda: watch.metrics().total("messages_malformed_total") == 2)
    shown = {path: watch.get(path).encode() for path in ("/", "/api/live", "/metrics", "/healthz")}
    shown |= {child.pid: " ".join(child.cmdline()).encode() for child in watch.workers()}
    assert watch.stop(signal.SIGINT) == 0

    ours = (site.config, site.folder / f"mediamtx-{server.port}.yml")
    files = [path for path in site.folder.rglob("*") if path.is_file() and path not in ours]
    shown |= {path: path.read_bytes() for path in files}  # the log, events, store and Redis's log
    assert b"refused" in shown["/api/live"]
    assert any(b"looks:camera:door" in data for data in shown.values())
    assert [place for place, data in shown.items() if b"S3cret" in data] == []
