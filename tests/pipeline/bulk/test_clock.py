from datetime import datetime

import pytest

from detector.errors import UsageError
from pipeline.bulk.clock import Clock


def unix(text):
    return text and datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("name", "began"),
    [
        ("ch01_20270102100000.mp4", "2027-01-02T09:00Z"),
        ("NVR_ch1_main_20270102100000_20270102110000.dav", "2027-01-02T09:00Z"),
        ("RecM01_20270102_100000_100500_6D28808_1A468F9.mp4", "2027-01-02T09:00Z"),
        ("door 2027-07-02 10.00.00.mkv", "2027-07-02T08:00Z"),
        ("2027-01-02T10:00:00.ts", "2027-01-02T09:00Z"),
        ("20270102-100000-1005.mp4", "2027-01-02T09:00Z"),
        ("2027-01-02_10-00-00_Zone1.mp4", "2027-01-02T09:00Z"),
        ("2027-01-02/001/dav/10/10.00.00-10.05.00[R][0@0][0].dav", "2027-01-02T09:00Z"),
        ("20270102T100000Z.mp4", "2027-01-02T10:00Z"),
        ("2027-01-02_10-00-00_UTC.mp4", "2027-01-02T10:00Z"),
        ("2027-01-02T10-00-00-0500.mp4", "2027-01-02T15:00Z"),
        ("2027-01-02_10-00-00+05:30.mp4", "2027-01-02T04:30Z"),
        ("2027-01-02_10-00-00_Z1.mp4", "2027-01-02T09:00Z"),
        ("2027-01-02_10-00-00_Z_north.mp4", "2027-01-02T09:00Z"),
        ("20270102T100000-1015.mp4", "2027-01-02T09:00Z"),
        ("20270102T100000-1100.mp4", "2027-01-02T09:00Z"),  # an hour's recording, or Samoa
        ("20270102T080000-0800.mp4", "2027-01-02T16:00Z"),
        ("2027-01-02 10.00.00 PM.mp4", None),
        ("2027-01-02 10.00.00 p.m..mp4", None),
        ("01-02-2027_10-00-00.mp4", None),  # January or February
        ("2027-01-02.mp4", None),
        ("20271402100000.mp4", None),
        ("00020270102100000.mp4", None),  # a serial number
        ("20000101_000512.mp4", None),  # a clock that was never set
        ("export_20270102_100000/a.mp4", None),  # when the folder was made
    ],
)
def test_times_in_names(name, began):
    assert Clock.parse(None, "Europe/Paris").began(f"/nvr/{name}", None).time == unix(began)


@pytest.mark.parametrize(
    ("name", "created", "zone", "began", "doubt"),
    [
        ("a.mp4", "2027-01-02T10:00Z", None, "2027-01-02T10:00Z", None),
        ("a.mp4", "1970-01-01T00:00:01Z", None, None, None),
        ("20270102_100000.mp4", None, None, None, "--timezone"),
        ("20270102_100000_UTC+3.mp4", None, None, None, "--timezone"),
        ("20270102_100000.mp4", "2027-01-02T04:30:02Z", None, "2027-01-02T04:30:02Z", None),
        ("20270102_100000.mp4", "2027-01-09T16:21Z", None, None, "--timezone"),  # exported later
        ("20270102_100000.mp4", "2027-01-09T16:21Z", "-05:00", "2027-01-02T15:00Z", None),
        ("20271031_023000.mp4", None, "Europe/Paris", None, "clocks were changed"),
        ("20271031_023000.mp4", "2027-10-31T01:30:01Z", "Europe/Paris", "2027-10-31T01:30Z", None),
        ("20270328_023000.mp4", None, "Europe/Paris", None, "clocks were changed"),
    ],
)
def test_the_name_against_the_container(name, created, zone, began, doubt):
    answer = Clock.parse(None, zone).began(f"/nvr/{name}", unix(created))
    assert answer.time == unix(began)
    assert doubt in answer.doubt if doubt else answer.doubt is None


@pytest.mark.parametrize(
    ("start", "zone"), [("2027-01-02T10:00+01:00", None), ("2027-01-02 10:00", "Europe/Paris")]
)
def test_the_user_outranks_both(start, zone):
    began = Clock.parse(start, zone).began("/20200101_000000.mp4", unix("2021-01-01T00:00Z"))
    assert began.time == unix("2027-01-02T09:00Z")


@pytest.mark.parametrize(
    ("start", "zone", "words"),
    [
        ("2027-01-02T10:00", None, "has no zone"),
        ("02/01/2027 10:00", "UTC", "is not a time"),
        ("0001-01-01T00:00Z", None, "is not a time"),
        ("2027-10-31T02:30", "Europe/Paris", "changed"),
        (None, "Paris", "is not a zone"),
        (None, "Europe", "is not a zone"),
        (None, "../UTC", "is not a zone"),
        (None, "+25:00", "is not a zone"),
    ],
)
def test_what_cannot_be_known_is_refused(start, zone, words):
    with pytest.raises(UsageError, match=words):
        Clock.parse(start, zone)
