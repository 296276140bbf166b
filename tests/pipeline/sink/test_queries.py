import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detector.errors import UsageError
from pipeline.sink import queries
from pipeline.sink.queries import Filter
from pipeline.sink.store import Store
from pipeline.sink.times import iso_time, parse_time
from tests.support.reports import AWKWARD, visit

SOURCES = ["door", AWKWARD, "timeless.mp4"]
ZONES = ["porch", "por", 'a"\n,', ","]
EVERYTHING = [
    (
        SOURCES[n % 3],
        visit(
            f"id{n * 37 % 100:02}",
            at=None if n % 3 == 2 else 1000.0 + n // 7,
            offset=n % 5,
            lasts_s=n % 4,
            score=n % 10 / 10,
            zones=tuple(zone for bit, zone in enumerate(ZONES) if n >> bit & 1),
            snapshot=None,
        ),
    )
    for n in range(100)
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("out")) as store:
        with store.transaction():
            for source, one in EVERYTHING:
                store.add(source, [one], file=one.first.time is None)
        yield store


def by_hand(filter):
    def matches(source, one):
        start, end = (getattr(seen, filter.clock) for seen in (one.first, one.last))
        return (
            (not filter.sources or source in filter.sources)
            and not (filter.by_offset and one.first.time)
            and (filter.since is None or (end is not None and end >= filter.since))
            and (filter.until is None or (start is not None and start < filter.until))
            and (filter.zone is None or filter.zone in one.zones)
            and one.best.score >= (filter.min_score or 0)
        )

    found = [(a.first.time or 0, s, a.first.offset, a.id) for s, a in EVERYTHING if matches(s, a)]
    return [id for *_, id in sorted(found)]


moments = st.none() | st.integers(998, 1018) | st.integers(0, 8)
filters = st.builds(
    Filter,
    sources=st.lists(st.sampled_from([*SOURCES, "%"]), max_size=3, unique=True).map(tuple),
    since=moments,
    until=moments,
    zone=st.none() | st.sampled_from(ZONES),
    min_score=st.none() | st.sampled_from([0.3, 0.9]),
    by_offset=st.booleans(),
)


@settings(max_examples=200)
@given(filters)
def test_paging_either_way_gives_exactly_what_matches(store, filter):
    for newest_first in False, True:
        ids, last = [], None
        while page := queries.page(store, filter, after=last, limit=7, newest_first=newest_first):
            ids, last = ids + [record.id for record in page], page[-1]
        assert ids == by_hand(filter)[:: -1 if newest_first else 1]
    assert queries.count(store, filter) == len(ids)


def test_find_goes_through_its_batches(store, monkeypatch):
    monkeypatch.setattr(queries, "BATCH", 10)
    assert [record.id for record in queries.find(store, Filter())] == by_hand(Filter())


def test_the_timeline_counts_starts(store):
    assert queries.span(store, Filter()) == (1000, 1014)
    assert queries.timeline(store, Filter(), [0, 1000, 1001, 1015]) == [0, 5, 62]
    assert queries.span(store, Filter(sources=("timeless.mp4",))) is None
    assert queries.span(store, Filter(by_offset=True)) == (0, 4)
    assert queries.timeline(store, Filter(by_offset=True), [0, 1, 5]) == [7, 26]


def test_sources_and_zones_are_listed_once(store):
    assert queries.sources(store) == sorted(SOURCES)
    assert queries.zones(store) == sorted(ZONES)


@pytest.fixture
def two_hours_east(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2027-01-02", "2027-01-01T22:00:00.000Z"),
        (" 2027-01-02 10:30 ", "2027-01-02T08:30:00.000Z"),
        ("2027-01-02t10:00:00.120z", "2027-01-02T10:00:00.120Z"),
        ("2027-01-02T10:30-05:00", "2027-01-02T15:30:00.000Z"),
    ],
)
def test_a_typed_time_is_local_unless_it_names_a_zone(two_hours_east, typed, meant):
    assert iso_time(parse_time(typed)) == meant


def test_a_span_counts_back_from_now():
    assert time.time() - 5400 <= parse_time("1.5h") <= time.time() - 5400


@pytest.mark.parametrize("typed", ["", "01/02/2027", "yesterday", "12", "2027-02-30", "0001-01-01"])
def test_what_is_not_a_time_is_refused(typed):
    with pytest.raises(UsageError, match="is not a time"):
        parse_time(typed)
