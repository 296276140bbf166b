import sqlite3
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.sink import queries
from pipeline.sink.store import Store, StoreError, StoreUnavailable
from tests.support.reports import appearance, bytes_under, logged, stored, visit, whole


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "out") as store:
        yield store


def open_to_others(paths):
    return [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077]


def test_everything_is_private_also_in_a_folder_that_existed(tmp_path):
    tmp_path.chmod(0o755)
    with Store(tmp_path) as store:
        store.add("door", [visit("a")], file=False)
        paths = [tmp_path, *tmp_path.rglob("*")]
        assert {".db-wal", ".db-shm", ".jpg"} < {path.suffix for path in paths}
        assert open_to_others(paths) == []


def test_a_folder_that_holds_other_things_keeps_its_mode_and_shows_nothing_of_ours(tmp_path):
    (tmp_path / "recording.mp4").touch(0o600)
    tmp_path.chmod(0o775)
    with Store(tmp_path) as store:
        store.add("door", [visit("a")], file=False)
        assert open_to_others([tmp_path, *tmp_path.rglob("*")]) == [tmp_path]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 3)), min_size=1, max_size=12))
def test_revisions_lost_repeated_or_reordered_give_one_start_and_one_end(arrivals):
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        for id, n in arrivals:
            revision = appearance(id, n, ended=n == 3, score=0.5 + n / 10, snapshot=b"%d" % n)
            store.add("door", [revision], file=False)
        store.extend({}, end=store.open_appearances())
        for id in {id for id, _ in arrivals}:
            types = [type for named, type in logged(store.out) if named == id]
            assert types == ["start", *["update"] * (len(types) - 2), "end"]
            newest = max(n for named, n in arrivals if named == id)
            assert queries.get(store, id).best.score == 0.5 + newest / 10
            assert store.snapshots.read(id) == b"%d" % newest


def test_a_detector_presumed_dead_improves_the_appearance_but_causes_no_event(store):
    store.add("door", [appearance("a")], file=False)
    store.extend({}, end=["a"])
    assert store.add("door", [appearance("a", 1, lasts_s=9, snapshot=None)], file=False) == []
    [record] = stored(store.out)
    assert (record.ended, record.last.offset) == (True, 10)
    assert (store.out / record.snapshot).read_bytes() == b"jpeg of a"
    assert logged(store.out) == whole("a")


def test_an_id_never_becomes_part_of_a_path(store):
    store.add("../door", [visit("../../escaped"), visit("/\0x")], file=False)
    pictures = list(store.out.parent.rglob("*.jpg"))
    assert len(pictures) == 2
    assert {picture.parent.parent for picture in pictures} == {store.out / "snapshots"}


def test_a_failed_transaction_leaves_no_row_and_no_picture(store):
    store.add("door", [appearance("kept")], file=False)
    with pytest.raises(ZeroDivisionError), store.transaction():
        store.add("door", [visit("lost"), visit("kept", snapshot=b"unfinished")], file=False)
        raise ZeroDivisionError
    store.add("door", [visit("next", snapshot=None)], file=False)
    assert logged(store.out) == [("kept", "start"), *whole("next")]
    assert bytes_under(store.out / "snapshots") == b"jpeg of kept"


def test_a_picture_committed_just_before_a_crash_is_put_in_place(store, monkeypatch):
    monkeypatch.setattr(store, "settle", lambda: None)
    store.add("door", [visit("a")], file=False)
    assert store.snapshots.read("a") is None
    with Store(store.out) as restarted:
        restarted.settle()
        assert restarted.snapshots.read("a") == b"jpeg of a"


def test_a_locked_store_is_unavailable_and_then_usable(store):
    with Store(store.out, wait_s=0.01) as other:
        with store.transaction(), pytest.raises(StoreUnavailable, match="locked"):
            other.add("door", [visit("a")], file=False)
        assert len(other.add("door", [visit("a")], file=False)) == 2


def test_several_writers_create_and_fill_one_store_at_once(tmp_path):
    def write(name):
        with Store(tmp_path / "out") as store:
            for n in range(5):
                store.add(name, [visit(f"{name}{n}")], file=name < "c")

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, "abcd"))
    records = stored(tmp_path / "out")
    assert len(records) == 20
    assert all((tmp_path / "out" / r.snapshot).read_text() == f"jpeg of {r.id}" for r in records)


def test_a_lock_has_one_holder(store):
    with store.lock("job") as first, store.lock("job") as second:
        assert (first, second) == (True, False)
    with store.lock("job") as later:
        assert later


def test_a_missing_damaged_or_later_store_is_refused_in_one_line(tmp_path):
    with pytest.raises(StoreError, match="holds no results"):
        Store(tmp_path, create=False)
    assert list(tmp_path.iterdir()) == []
    with Store(tmp_path) as store:
        store.db.execute("PRAGMA user_version = 2")
    with pytest.raises(StoreError, match=r"has format 2.*upgrade"):
        Store(tmp_path)
    (tmp_path / "facesieve.db").write_text("not a database " * 100)
    with pytest.raises(StoreError, match="is damaged"):
        Store(tmp_path)
    with pytest.raises(StoreError, match="is a file"):
        Store(tmp_path / "facesieve.db")


def test_a_store_of_format_1_opens_and_takes_more(tmp_path):
    """The dump is what users have on disk: never edit it to suit a change."""
    with closing(sqlite3.connect(tmp_path / "facesieve.db")) as db:
        db.executescript(Path(__file__).with_name("format_1.sql").read_text())
    with Store(tmp_path) as store:
        old = queries.get(store, "old")
        store.add("door", [visit("new")], file=False)
    assert (old.source, old.zones, old.best.score) == ("door", ("porch",), 0.9)
    assert (old.first.time, old.last.box) == (1798884000.12, (10, 20, 40, 52))
    assert old.snapshot == "snapshots/cb/cba06b5736faf67e54b07b56.jpg"
    assert logged(tmp_path) == whole("old", "new")
