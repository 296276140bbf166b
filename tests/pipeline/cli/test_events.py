"""`facesieve events` and `facesieve forget`."""

import csv
import io
from pathlib import Path

import pytest

from pipeline.cli import run
from pipeline.sink.export import harmless_cell
from pipeline.sink.store import Store
from tests.support.reports import AWKWARD, appearance, json_lines, stored, visit

TEN = 1798884000.0  # 2027-01-02T10:00:00Z


@pytest.fixture
def facesieve(tmp_path, capfd, caplog):
    with Store(tmp_path) as store:
        store.add("door", [visit("a", at=TEN, lasts_s=90, zones=("porch", "=1+1"))], file=False)
        store.add(AWKWARD, [appearance("b", at=TEN + 60, score=0.5, moved=False)], file=False)
        store.add("week/door", [visit("c", at=TEN + 3600, snapshot=None)], file=False)
        store.add("week/mon/1.mp4", [visit("d", at=None, offset=3725.5, lasts_s=2)], file=True)
        store.add("weekend.mp4", [visit("e", at=TEN + 7200)], file=True)

    def facesieve(*arguments, status=0):
        assert run([*arguments, "--out", str(tmp_path)]) == status
        out, errors = capfd.readouterr()
        return out, errors + caplog.text

    return facesieve


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ([], "dabce"),
        (["--source", AWKWARD, "--source", "door"], "ab"),
        (["--source", "./week/"], "d"),
        (["--source", "nowhere"], ""),
        (["--source", ""], ""),
        (["--source", "\udcff", "--zone", "\udcff"], ""),
        (["--since", "2027-01-02T10:01:30Z", "--until", "2027-01-02T12:00Z"], "ac"),
        (["--until", "2027-01-02T11:01+01:00"], "a"),
        (["--zone", "porch"], "a"),
        (["--min-score", "0.9"], "dace"),
    ],
)
def test_filters(facesieve, options, ids):
    assert "".join(row["id"] for row in json_lines(facesieve("events", *options)[0])) == ids


def test_a_row_has_times_where_they_are_known_and_a_picture_that_opens(facesieve):
    file, camera, in_view, pictureless, _ = json_lines(facesieve("events")[0])
    assert (file["start"], file["end"]) == (3725.5, 3727.5)
    assert (camera["start"], camera["end"]) == (
        "2027-01-02T10:00:00.000Z",
        "2027-01-02T10:01:30.000Z",
    )
    assert (in_view["end"], in_view["moved"], pictureless["snapshot"]) == (None, False, None)
    assert Path(camera["snapshot"]).read_text() == "jpeg of a"


def test_csv_and_text(facesieve):
    rows = list(csv.DictReader(io.StringIO(facesieve("events", "--format", "csv")[0])))
    assert [row["source"] for row in rows[:3]] == ["week/mon/1.mp4", "door", AWKWARD]
    assert (rows[1]["zones"], rows[1]["width"], rows[2]["end"]) == ("porch;' =1+1", "40.0", "")
    lines = facesieve("events", "--format", "text")[0].splitlines()
    assert lines[0].split()[:4] == ["+1:02:05.5", "2.0", "s", "week/mon/1.mp4"]
    assert "in view" in lines[2] and "never moved" in lines[2]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\tx", "\rx", '"=1'])
def test_a_cell_is_no_formula(text):
    assert harmless_cell(text).startswith("'")
    assert harmless_cell("a-b=c") == "a-b=c"


def test_an_empty_answer_says_why_it_may_be_empty(facesieve):
    assert "a source named dor" in facesieve("events", "--source", "dor")[1]
    assert "time of recording is unknown" in facesieve("events", "--since", "1h")[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["events", "--since", "monday"], "is not a time"),
        (["events", "--since", "1h", "--until", "2h"], "must come before"),
        (["events", "--min-score", "90"], "--min-score"),
        (["events", "--refused", "webhook.phone"], "no such output"),
        (["forget"], "say what to forget"),
        (["forget", "--since", ""], "say what to forget"),
        (["forget", "--source", "door", "--until", ""], "is not a time"),
        (["forget", "--all", "--source", "door"], "say what to forget"),
    ],
)
def test_wrong_usage_gets_one_line_and_deletes_nothing(facesieve, tmp_path, arguments, cause):
    [line] = facesieve(*arguments, status=2)[1].splitlines()
    assert cause in line
    assert len(stored(tmp_path)) == 5


def test_forget_deletes_what_events_would_list(facesieve, tmp_path):
    assert "Deleted 0 appearances" in facesieve("forget", "--source", "dor")[1]
    facesieve("forget", "--source", "door", "--source", "week/door", "--until", "2027-01-02T10:30Z")
    assert [record.id for record in stored(tmp_path)] == list("dbce")
    assert "Deleted 4 appearances" in facesieve("forget", "--all")[1]
    assert list(tmp_path.rglob("*.jpg")) == []
