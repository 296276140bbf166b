import re
import sys

import pytest

from pipeline.bulk.tally import Tally
from pipeline.bulk.telling import Meter, progress_line
from pipeline.messages import Segment


@pytest.fixture
def tally(monkeypatch):
    """100 s into a resumed scan: an hour was done before, and a second file is still unplanned."""
    monkeypatch.setattr(Tally, "elapsed_s", 100.0)
    first, second = (
        Segment(path=b"a", index=n, first_frame=n, end_frame=None, start_s=s, end_s=s + 1800)
        for n, s in enumerate((3600, 5400))
    )
    tally = Tally(unplanned_bytes=3000, appearances=1234)
    tally.plan(1000, 7200, [first, second])
    tally.advance(first, 4000)
    tally.finish(first)
    for offset in (5396, 5600, 5396):  # the overlap, some progress, and a second try
        tally.advance(second, offset)
    return tally


def test_progress_counts_earlier_runs_as_done_but_not_as_speed(tally):
    assert progress_line(tally) == "1.6 h of ~6.0 h, 20.0x real time, 13 min left, 1,234 faces"


def test_a_log_gets_a_line_now_and_then(tally, capsys):
    meter = Meter(tally)
    meter.show()
    meter.show()
    assert capsys.readouterr().err == progress_line(tally) + "\n"


def test_a_terminal_gets_a_bar_that_is_wiped_before_other_output(tally, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    meter = Meter(tally)
    meter.show()
    with meter.aside():
        print("an event", file=sys.stderr)
    meter.close()
    assert re.search(
        r"━.*13 min left.*\x1b\[2Kan event\n.*13 min left", capsys.readouterr().err, re.S
    )
