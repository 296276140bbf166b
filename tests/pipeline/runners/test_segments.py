import os

import psutil
import pytest
from msgspec.structs import replace

from detector.errors import UsageError
from pipeline.decoding.files import plan
from pipeline.messages import Settings, Source
from pipeline.runners import run_segments, segments
from pipeline.runners.cluster.offers import fingerprint
from tests.support.running import send

# Every worker process imports this first, as it inherits the path.
CRASH_ON_BAD = """
import os
from pipeline.decoding import files
real = files.segment_looks
files.segment_looks = lambda s: os.kill(os.getpid(), 9) if s.name == "bad" else real(s)
"""


def source_for(clip, name="clip", **settings):
    [segment] = plan(clip, Settings()).segments
    return Source(name=name, settings=Settings(**settings), segment=segment, id_seed=name)


def moved(source, name, path):
    return replace(source, name=name, segment=replace(source.segment, path=os.fsencode(path)))


def outcomes(results):
    return sorted((r.source.name, r.appearances, r.ending, r.error) for r in results)


def workers():
    return [p for p in psutil.Process().children() if "pipeline.runners" in " ".join(p.cmdline())]


def test_results_are_the_same_in_any_runner_whatever_is_killed(busy_clip, redis_or_none):
    sources = [source_for(busy_clip, f"clip{number}") for number in range(3)]
    sources.append(moved(sources[0], "gone", busy_clip.with_name("gone.mp4")))
    expected, reports = outcomes(run_segments(sources)), []
    assert [(len(found), bool(error)) for _, found, _, error in expected] == [(3, False)] * 3 + [
        (0, True)
    ]

    def kill_at_the_first(report):
        reports.append(report)
        if len(reports) == 1:
            send(workers(), 9)

    count = 1 if redis_or_none else 2
    results = run_segments(sources, workers=count, redis=redis_or_none, progress=kill_at_the_first)
    assert outcomes(results) == expected
    assert not workers()


def test_a_segment_that_crashes_its_worker_fails_alone(
    busy_clip, redis_or_none, tmp_path, monkeypatch
):
    (tmp_path / "sitecustomize.py").write_text(CRASH_ON_BAD)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(segments, "MAX_FRUITLESS_TRIES", 2)
    good, bad = source_for(busy_clip, "good"), source_for(busy_clip, "bad")
    results = run_segments([bad, good], workers=1 if redis_or_none else 2, redis=redis_or_none)
    errors = {result.source.name: result.error for result in results}
    assert errors == {
        "good": None,
        "bad": "it crashed or hung its worker 2 times at the same place",
    }


def test_a_missing_model_stops_the_run_and_its_workers(busy_clip, redis_or_none, tmp_path):
    source = source_for(busy_clip, model=str(tmp_path / "absent.model"))
    with pytest.raises(UsageError, match=r"absent\.model"):
        list(run_segments([source], workers=2, redis=redis_or_none))
    assert not workers()


def test_another_file_at_the_same_path_is_not_mistaken_for_it(busy_clip, tmp_path):
    source = moved(source_for(busy_clip), "copy", path := tmp_path / "copy.mp4")
    assert fingerprint(source) is None
    path.write_bytes(busy_clip.read_bytes())
    assert fingerprint(source) == fingerprint(source_for(busy_clip))
    path.write_bytes(busy_clip.read_bytes()[::-1])
    assert fingerprint(source) != fingerprint(source_for(busy_clip))
