import pytest
import redis

from pipeline.messages import (
    Appearance,
    DecoderCounts,
    Look,
    Patch,
    Report,
    Settings,
    Sighting,
    Source,
    decode,
    encode,
)
from pipeline.runners.cluster import detector
from pipeline.runners.cluster.connection import connect
from pipeline.runners.cluster.decoder import CameraSender
from pipeline.runners.cluster.detector import ReportSender
from pipeline.runners.cluster.health import measure_health
from pipeline.runners.cluster.leases import Fenced, Member
from pipeline.runners.cluster.looks import FULL_AT, LookReader, LookWriter

DOOR = "camera:door"
SOURCE = Source(name="door", settings=Settings())
PATCH = Patch(size=(32, 32), display_size=(32, 32), whole=True, tiles=bytes(4), pixels=b"p" * 1536)
SEEN = Sighting(0, 0.0, 0.0, (0, 0, 9, 9), 0.9)
FACE = Appearance(
    id="a", revision=0, ended=False, first=SEEN, last=SEEN, best=SEEN, zones=(), moved=True
)


def look(number):
    counts = DecoderCounts(frames=1)
    return Look(
        source=SOURCE, run="r", number=number, frame=0, offset=0, patch=PATCH, counts=counts
    )


def report(*appearances):
    work = {"decoder": DecoderCounts(frames=1), "preview": b"jpeg", "appearances": appearances}
    return Report(source=SOURCE, run="r", number=0, offset=0, time=0, **work)


@pytest.fixture
def client(redis_url):
    with connect(redis_url) as client:
        yield client


@pytest.fixture
def join(client):
    def join(role="decoder", cluster="site", identity=""):
        member = Member(client, cluster, role, identity)
        member.beat()
        return member

    return join


def stall(member):
    """As if its last beat were long ago."""
    member.redis.zadd(member.keys.members, {member.id: 1})


def test_a_lease_has_one_holder_in_each_cluster(join):
    assert join().claim("decoder", DOOR)
    assert not join().claim("decoder", DOOR)
    assert join(cluster="other").claim("decoder", DOOR)


def test_a_worker_that_stalled_and_was_replaced_writes_nothing(join, client):
    sleeper = join()
    old = sleeper.claim("decoder", DOOR)
    stall(sleeper)
    LookWriter(join().claim("decoder", DOOR)).write(look(0))
    with pytest.raises(Fenced):
        LookWriter(old).write(look(7))
    with pytest.raises(Fenced):
        old.run(("SET", "written", 1))
    reader = LookReader(join("detector").claim("detector", DOOR))
    assert (reader.next(), client.xlen(sleeper.keys.looks(DOOR))) == (look(0), 1)
    assert not client.exists("written")
    sleeper.beat()
    assert old.stop.is_set()


def test_a_camera_outlasts_a_redis_that_lost_its_data_but_a_segment_does_not(join, client):
    member = join()
    camera, segment = member.claim("decoder", DOOR), member.claim("decoder", "segment:s:1")
    client.flushall()
    member.beat()
    assert camera.run(("SET", "written", 1))
    assert (camera.stop.is_set(), segment.stop.is_set()) == (False, True)


def test_a_replacement_frees_what_its_predecessor_held(join):
    assert join(identity="1").claim("decoder", DOOR)
    assert join(identity="1").claim("decoder", DOOR)


def test_a_try_at_a_segment_ends_with_its_worker(join):
    scan, worker = join("scan"), join()
    offer = scan.claim("offer", "segment:s:1")
    worker.claim("decoder", offer.job)
    stall(worker)
    scan.beat()
    assert offer.stop.is_set()


def test_all_keys_but_the_reports_expire(join, client):
    decoder, searcher = join(), join("detector")
    for job in (DOOR, "segment:s:1"):
        writer = LookWriter(decoder.claim("decoder", job))
        reader = LookReader(lease := searcher.claim("detector", job))
        for number in range(2):
            writer.write(look(number))
            reader.next(reader.ask_for_whole())
        reader.count_malformed()
        ReportSender(lease).send(report(FACE))
    lasting = [key.decode() for key in client.scan_iter() if client.pttl(key) < 0]
    assert lasting == [decoder.keys.reports]


def test_with_no_detector_looks_are_dropped_and_counted_later(join, client):
    sender = CameraSender(lease := join().claim("decoder", DOOR))
    for number in range(20):
        sender.send(look(number))
    assert sender.is_busy()
    assert client.xlen(lease.member.keys.looks(DOOR)) == FULL_AT
    reader = LookReader(join("detector").claim("detector", DOOR))
    assert [reader.next().number for _ in range(FULL_AT)] == list(range(FULL_AT))
    sender.send(look(20))
    lost = 20 - FULL_AT
    assert reader.next().counts == DecoderCounts(frames=lost + 1, dropped_looks={"overload": lost})


def test_a_detector_that_takes_over_leaves_old_looks_out(join, client):
    lease = join().claim("decoder", DOOR)
    client.xadd(lease.member.keys.looks(DOOR), {"look": encode(look(0))}, id="1-0")
    LookWriter(lease).write(look(1))
    reader = LookReader(join("detector").claim("detector", DOOR))
    assert reader.next(reader.drop_stale()) == look(1)


def test_a_full_redis_refuses_looks_but_still_takes_and_gives_up_reports(join, client):
    client.config_set("maxmemory", 1)
    with pytest.raises(redis.OutOfMemoryError):
        LookWriter(join().claim("decoder", DOOR)).write(look(0))
    ReportSender(join("detector").claim("detector", DOOR)).send(report(FACE))
    sink = join("sink")
    assert measure_health(sink).queue_depth == {"looks": 0, "reports": 1}
    [(entry, _)] = client.xrange(sink.keys.reports)
    assert sink.claim("sink", "reports").run(("XDEL", sink.keys.reports, entry)) == [1]


def test_a_request_for_a_whole_picture_reaches_the_decoder_once(join):
    writer = LookWriter(join().claim("decoder", DOOR))
    reader = LookReader(join("detector").claim("detector", DOOR))
    assert not writer.write(look(0))
    reader.next(reader.ask_for_whole())
    assert [writer.write(look(1)), writer.write(look(2))] == [True, False]


def test_with_no_sink_only_faces_pile_up_and_then_detection_pauses(
    join, client, monkeypatch, caplog
):
    monkeypatch.setattr(detector, "MAX_BACKLOG", 10)
    sender = ReportSender(lease := join("detector").claim("detector", DOOR))
    for _ in range(50):
        sender.send(report())
    assert sender.wait_for_room()
    for _ in range(7):
        sender.send(report(FACE))
    entries = client.xrange(lease.member.keys.reports)
    waiting = [decode(fields[b"report"], Report) for _, fields in entries]
    assert [(len(r.appearances), r.preview) for r in waiting] == [(0, b"jpeg")] * 3 + [
        (1, None)
    ] * 7
    assert sum(r.decoder.frames for r in waiting) == 57
    assert "paused" not in caplog.text
    lease.stop.set()
    assert not sender.wait_for_room()
    assert "Detection is paused" in caplog.text
