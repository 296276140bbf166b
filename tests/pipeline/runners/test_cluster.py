import signal

from benchmarks.faults import Cluster, judge, suffer
from benchmarks.rig import Verdict, add_cameras
from pipeline.runners.cluster.connection import connect
from pipeline.runners.cluster.leases import Member
from tests.support.running import send, wait_until_searched
from tests.support.servers import wait_for


def test_no_event_is_lost_or_doubled_through_a_short_run_of_faults(site):
    cluster, verdict = Cluster(site, seed=1, cameras=2, workers=1, file_s=60), Verdict()
    suffer(cluster, "kill", "sink", 0)
    suffer(cluster, "kill", "detector", 0)
    suffer(cluster, "freeze", "decoder", 1)
    suffer(cluster, "restart_redis", "with no data", 0)
    judge(cluster, verdict)
    assert not verdict.failures


def test_workers_that_join_share_the_cameras_and_serve_a_scan(site, redis_url, busy_clip):
    observer = Member(site.enter_context(connect(redis_url)), "default", "observer")

    def holders(role):
        observer.beat()
        return set(observer.board.holders(role, "camera:").values())

    site.configure(cameras := add_cameras(site, busy_clip, 2))
    watch = site.serve("watch", "--workers", 1, "--redis", redis_url)
    wait_until_searched(watch, cameras)
    options = ("--redis", redis_url, "--workers", 1)
    guests = [
        site.run("worker", "decoder", *options, "--config", site.config),
        site.run("worker", "detector", *options),
    ]
    watch.until(lambda: len(holders("decoder")) == len(holders("detector")) == 2)
    wait_until_searched(watch, cameras)

    scan = site.run("scan", busy_clip, "--out", site.folder / "scan", *options)
    wait_for(lambda: scan.process.poll() is not None or len(scan.workers()) == 2, every_s=0.01)
    send(scan.workers(), signal.SIGSTOP)  # so the guests must do its work
    assert scan.process.wait(90) == 0
    assert "hung" not in scan.log
    assert (
        len(scan.events(type="start")) == len(scan.events(source=str(busy_clip), type="end")) == 3
    )

    assert [guest.stop() for guest in guests] == [0, 0]
    wait_until_searched(watch, cameras)
    assert watch.stop() == 0
    assert {event["source"] for event in watch.events()} == set(cameras)
    assert not site.unpaired(watch.events())
