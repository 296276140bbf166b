import random
import time

from pipeline.outputs.settings import Keep
from pipeline.sink import Sink
from pipeline.sink.forgetting import forget
from pipeline.sink.queries import Filter
from pipeline.sink.store import Store
from tests.support.reports import (
    HEALTH,
    appearance,
    bytes_under,
    config_for,
    logged,
    metric,
    report,
    stored,
    visit,
    whole,
)
from tests.support.servers import wait_for


def test_forgetting_leaves_no_trace_even_beside_a_running_sink(tmp_path):
    chance = random.Random(1)
    names = [chance.choice(["secret", "kept"]) for _ in range(300)]
    reports = [
        report(visit(f"{chance.random()}{name}", zones=(f"{name} zone",)), camera=f"{name} room")
        for name in names
    ]
    with Sink(config_for(tmp_path)) as sink:
        sink.take(reports)
        assert b"secret" in bytes_under(tmp_path / "snapshots")
        with Store(tmp_path) as store:
            assert forget(store, Filter(sources=("secret room",))) == names.count("secret")
        assert b"secret" not in bytes_under(tmp_path)
    assert len(stored(tmp_path)) == len(list(tmp_path.rglob("*.jpg"))) == names.count("kept")


def test_what_was_forgotten_while_in_view_does_not_come_back(tmp_path):
    with Sink(config_for(tmp_path)) as sink:
        sink.take([report(appearance("a"))])
        forget(sink.store, Filter())
        sink.take([report(visit("a"), visit("b"))])
    assert logged(tmp_path) == whole("b")
    assert bytes_under(tmp_path / "snapshots") == b"jpeg of b"


def test_age_counts_from_storing_and_only_a_limit_deletes(tmp_path):
    with Sink(config_for(tmp_path)) as sink:
        sink.take([report(visit("old"), appearance("still in view"))])
        sink.store.db.execute("UPDATE appearances SET stored = ?", [time.time() - 3 * 86_400])
        sink.store.add("archive.mp4", [visit("recorded long ago", at=1000.0)], file=True)
        sink.tick(HEALTH)
        assert len(stored(tmp_path)) == 3
        sink.reconfigure(config_for(tmp_path, keep=Keep(days=2)))
        wait_for(lambda: sink.tick(HEALTH) or metric(sink, "appearances_expired_total"))
        assert [record.id for record in stored(tmp_path)] == ["recorded long ago", "still in view"]
        assert b"jpeg of old" not in bytes_under(tmp_path)


def test_a_size_limit_deletes_the_oldest_and_frees_the_disk(tmp_path):
    with Sink(config_for(tmp_path, keep=Keep(gigabytes=0.001))) as sink:
        sink.take([report(visit(f"{n:03}", snapshot=bytes(20_000))) for n in range(100)])
        wait_for(lambda: sink.tick(HEALTH) or metric(sink, "store_bytes") <= 10**6)
    ids = [record.id for record in stored(tmp_path)]
    assert ids == [f"{n:03}" for n in range(100 - len(ids), 100)]
    assert 500_000 < len(bytes_under(tmp_path)) <= 10**6
