import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

import pipeline
from detector.locations import model_path
from pipeline.bulk import scanning
from pipeline.runners import SegmentResult, run_segments
from pipeline.sink.store import Store
from tests.support.footage import json_lines, stored
from tests.support.video import Scene, Visit, write_video

OUT = Path("facesieve-out")


def spans(events):
    offsets = {}
    for event in events:
        offsets.setdefault(event["id"], []).append(event["offset"])
    return list(offsets.values())


def test_each_visit_is_one_start_and_one_end_across_cuts(video, scan, scene):
    status, events, log = scan(video)
    assert status == 0
    assert [event["type"] for event in events] == ["start", "end"] * 3
    assert spans(events) == [pytest.approx([v.start_s, v.end_s], abs=0.7) for v in scene.visits]
    assert {(event["source"], event["time"]) for event in events} == {("nvr/a.mp4", None)}
    assert all(jpeg.startswith(b"\xff\xd8") for _, jpeg in stored(OUT))
    assert log.startswith("3 appearances in 18 s of video, 1 file.")


def test_boxes_follow_the_face_through_every_frame_also_on_a_second_run(video, scan, scene):
    events = scan(video, "--boxes", "first").events
    lines = json_lines(Path("first").read_text())
    frames = [n for a, b in spans(events) for n in range(round(10 * a), round(10 * b) + 1)]
    assert [line["frame"] for line in lines] == frames
    for line in lines:
        [face], [truth] = line["faces"], scene.boxes(line["offset"])
        assert face["box"] == pytest.approx(truth, abs=20)
    assert {line["faces"][0]["track"] for line in lines} == {event["id"] for event in events}

    status, events, log = scan(video, "--boxes", "again")
    assert (status, events) == (0, [])
    assert "Skipped 1 finished file" in log
    assert Path("again").read_text() == Path("first").read_text()


def test_ids_depend_on_the_file_and_not_on_how_it_is_named(video, scan):
    def ids(path, out):
        return [event["id"] for event in scan(path, "--out", out).events]

    shutil.copy(video, "copy.mp4")
    first = ids(video, "one")
    assert first == ids(video.absolute(), "two") == [e.id for e in pipeline.scan("nvr", workers=1)]
    assert len({*first, *ids("copy.mp4", "one")}) == 6


def test_bad_files_are_named_on_every_run_and_stop_nothing(video, scan, scene):
    whole = write_video("whole.mkv", scene, duration_s=8, fps=10).read_bytes()
    Path("nvr/0 cut.mkv").write_bytes(whole[: len(whole) // 2])
    Path("nvr/1 text.mp4").write_text("not video")
    Path("nvr/notes.txt").write_text("a side file")
    Path("nvr/player.xyz").write_text("another")
    video.rename(os.fsdecode(b"nvr/z\xe9:\x1b.txt"))
    first, second = scan("nvr", "missing.mp4"), scan("nvr", "missing.mp4")
    assert {e["source"] for e in first.events} == {"nvr/0 cut.mkv", "nvr/z\\xe9:\x1b.txt"}
    for status, _, log in (first, second):
        assert status == 1
        assert "4 files (1 partial, 2 failed)" in log
        assert "nvr/0 cut.mkv: partial: " in log
        assert "nvr/1 text.mp4: failed: it is not a video" in log
        assert "missing.mp4: failed: No such file" in log
        assert "Passed over 1 file with no video: nvr/player.xyz" in log
    assert second.events == []
    assert scan("nvr", "--replace").events == first.events[:2]


def test_an_address_is_not_opened_and_its_password_is_not_shown(video, scan):
    status, _, log = scan("rtsp://admin:hunter2@127.0.0.1/a", "--report", "report.html")
    assert status == 1
    assert "an address is for `facesieve watch`" in log
    assert "hunter2" not in log + Path("report.html").read_text()


def test_a_file_that_failed_in_part_is_tried_again(video, scan, monkeypatch):
    def losing_the_second(sources, **options):
        for result in run_segments(sources, **options):
            lost = SegmentResult(source=result.source, error="the disk went away")
            yield lost if result.source.segment.index == 1 else result

    scan(video, "--out", "clean")
    with monkeypatch.context() as patch:
        patch.setattr(scanning, "run_segments", losing_the_second)
        status, events, log = scan(video)
    assert (status, len(events)) == (1, 6)
    assert "nvr/a.mp4: failed: the disk went away" in log
    assert scan(video).status == 0
    assert stored(OUT) == stored("clean")


def test_a_changed_file_replaces_its_own_results_only(video, scan, caplog):
    shutil.copy(video, "nvr/b.mp4")
    scan("nvr")
    write_video(video)
    caplog.set_level("INFO")
    assert len(scan("nvr").events) == 2
    assert "nvr/a.mp4: replacing its results, since it has changed" in caplog.text
    assert [record.source for record, _ in stored(OUT)] == ["nvr/a.mp4"] + ["nvr/b.mp4"] * 3
    assert len(list(OUT.glob("snapshots/*/*.jpg"))) == 4


def test_other_settings_are_refused_until_asked_for(video, scan):
    scan(video)
    before = stored(OUT)
    status, _, log = scan(video, "--min-face", 40)
    assert (status, stored(OUT)) == (2, before)
    assert "min_face was 24 and is 40" in log

    scan(video, "--min-face", 40, "--replace")
    scan(video, "--min-face", 40, "--out", "clean")
    assert stored(OUT) == stored("clean") != before
    assert "also holds 1 file scanned with other settings" in scan(write_video("b.mp4")).log


def test_a_model_counts_by_its_content(video, scan):
    scan(video)
    shutil.copy(model_path("default"), "mine.model")
    assert scan(video, "--model", "mine.model").status == 0
    with Path("mine.model").open("ab") as model:
        model.write(b"retrained")
    status, _, log = scan(video, "--model", "mine.model")
    assert status == 2
    assert "model differs" in log


def test_a_zone_given_later_mends_the_times_without_a_new_search(video, scan):
    def starts():
        return [r.first.time and r.first.time - r.first.offset for r, _ in stored(OUT)]

    video.rename("nvr/ch1_20270102100000.mp4")
    assert "give --timezone" in scan("nvr").log
    assert starts() == [None] * 3
    pictures = [jpeg for _, jpeg in stored(OUT)]
    for options in (["--timezone", "Europe/Paris"], []):
        status, events, log = scan("nvr", *options)
        assert (status, events, "--timezone" in log) == (0, [], False)
        began = datetime(2027, 1, 2, 9, tzinfo=UTC).timestamp()
        assert starts() == pytest.approx([began] * 3, abs=0.001)
    assert [jpeg for _, jpeg in stored(OUT)] == pictures


def test_times_come_from_the_container_or_the_user(video, scan):
    write_video("nvr/b.mp4", metadata={"creation_time": "2027-01-02T10:00:00Z"})
    assert scan("nvr/b.mp4").events[-1]["time"].startswith("2027-01-02T10:00:01.")
    told = scan(video, "--start", "2027-03-04T05:06+01:00")
    assert told.events[-1]["time"].startswith("2027-03-04T04:06:15.")
    status, _, log = scan("nvr", "--start", "2027-03-04T05:06+01:00")
    assert status == 2
    assert "--start is for one file" in log


def test_a_second_scan_of_one_out_is_refused(video, scan):
    with closing(pipeline.scan(video, out=OUT, workers=1)) as first:
        next(first)
        status, events, log = scan(video)
        assert (status, events) == (1, [])
        assert "another scan is using" in log
        assert len(list(first)) == 5


def test_progress_from_a_later_release_is_refused(video, scan):
    scan(video)
    with closing(sqlite3.connect(OUT / "facesieve.db")) as db, db:
        db.execute("UPDATE scan_format SET version = 2")
    status, _, log = scan(video)
    assert status == 1
    assert "has format 2" in log


def test_finished_files_need_no_decoder_and_no_detector(video, scan):
    scan("nvr")
    script = "import sys; from pipeline.cli import run; run(['scan', 'nvr']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "Skipped 1 finished file" in done.stderr
    assert not {"av", "cv2", "numba", "numpy", "onnxruntime", "rich"} & {*done.stdout.split()}


def test_python_gets_every_event_before_the_failure_and_keeps_nothing(video):
    events = []
    with pytest.raises(pipeline.ScanIncomplete, match=r"missing\.mp4: failed") as raised:
        events.extend(pipeline.scan("missing.mp4", video, workers=1, min_face=32))
    assert [(event.type, event.snapshot) for event in events] == [
        ("start", None),
        ("end", None),
    ] * 3
    assert list(raised.value.problems) == ["missing.mp4"]
    assert list(Path().iterdir()) == [Path("nvr")]


def test_forget_reaches_boxes_and_what_a_stopped_scan_holds(video, scan, cli):
    with closing(pipeline.scan(video, out=OUT, workers=1)) as stopped:
        next(stopped)
    assert b"\xff\xd8\xff" in (OUT / "facesieve.db").read_bytes()  # a face that may cross a cut
    assert cli("forget", "--all", "--yes").status == 0
    assert b"\xff\xd8\xff" not in (OUT / "facesieve.db").read_bytes()
    with Store(OUT) as store:
        assert store.read("SELECT * FROM scan_stretches") == []
    status, events, _ = scan(video)
    assert status == 0
    assert events[0]["offset"] > 5


@pytest.mark.parametrize("name", ["a_20270102T100000Z.ts", "a_20270102T100000Z.mkv"])
def test_a_pause_in_a_recording_counts_in_its_times(tmp_path, scan, name):
    offsets = [number / 10 + 1800 * (number >= 40) for number in range(80)]
    scene = Scene((Visit(0, 1.5), Visit(1806, 1808)))
    path = write_video(tmp_path / name, scene, fps=10, offsets=offsets)
    starts = [e for e in scan(path, "--out", tmp_path / "o").events if e["type"] == "start"]
    assert [event["time"][11:19] for event in starts] == ["10:00:00", "10:30:06"]


def test_after_timestamps_start_again_there_is_no_time(tmp_path, scan):
    path = write_video(tmp_path / "a_20270102T100000Z.ts", duration_s=4)
    path.write_bytes(path.read_bytes() * 2)
    done = scan(path, "--out", tmp_path / "o", "--report", tmp_path / "r.html")
    assert [e["time"] is None for e in done.events if e["type"] == "start"] == [False, True]
    assert "timestamps start again" in done.log


def test_files_of_one_spelling_in_two_folders_stay_apart(tmp_path, monkeypatch, cli, scan):
    out = "--out", tmp_path / "o"
    for folder in "AB":
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        write_video("1.mp4")
        scan(".", *out)
    assert [e["source"] for e in cli("events", *out).events] == ["./1.mp4", f"{tmp_path}/B/1.mp4"]
    assert cli("forget", "--source", "1.mp4", *out).status == 2
    assert len(cli("events", "--source", tmp_path / "A", *out).events) == 1
    assert "Deleted 1 " in cli("forget", "--source", ".", *out).log
    assert [e["source"] for e in cli("events", *out).events] == ["./1.mp4"]


def test_an_export_does_not_overwrite_the_config(video, scan):
    Path("site.toml").write_text("min_face = 30\n")
    assert scan(video, "--config", "site.toml", "--report", "site.toml").status == 2
    assert Path("site.toml").read_text() == "min_face = 30\n"
