import os
from pathlib import Path

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from pipeline.bulk import report
from pipeline.decoding.files import frames
from tests.support.browser import chromium
from tests.support.footage import json_lines
from tests.support.video import write_video


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("a.mp4", {"b_frames": 2, "rotation": 90}),
        ("a.mkv", {"b_frames": 2, "open_gop": True}),
        ("a.h264", {"b_frames": 2}),
        ("a.mpg", {"codec": "mpeg2video"}),
    ],
)
def test_a_clip_is_the_recordings_own_frames_around_the_visit(video, scan, scene, name, shape):
    write_video(name, scene, duration_s=9, fps=25 if name == "a.mpg" else 10, **shape)
    status, events, _ = scan(name, "--clips", "clips")
    start, end = events[2:4]
    [clip] = Path("clips").glob(f"a.00h00m04s.{start['id']}.facesieve.*")
    original, copied = list(frames(name)), list(frames(clip))
    first = next(f for f in original if f.offset >= int(start["offset"]) - 2)
    assert status == 0
    assert first.offset + copied[-1].offset == pytest.approx(end["offset"] + 2, abs=0.35)
    for ours, theirs in zip(copied, original[first.number :], strict=False):
        np.testing.assert_array_equal(ours.bgr, theirs.bgr)
    with av.open(clip) as container:
        times = [frame.time for frame in container.decode(video=0)]
    assert times == pytest.approx([frame.offset for frame in copied], abs=0.002)


def test_exports_are_written_once_and_never_scanned(video, scan):
    def written():
        return {path: path.stat().st_mtime_ns for path in Path("nvr").iterdir()}

    options = ["--clips", "nvr", "--boxed", "nvr", "--out", "nvr/out"]
    scan("nvr", *options)
    before = written()
    status, events, log = scan("nvr", *options)
    assert (status, events, len(before)) == (0, [], 6)
    assert "1 file." in log
    assert {**written(), Path("nvr/out"): 0} == {**before, Path("nvr/out"): 0}


def test_the_boxed_copy_has_boxes_where_the_faces_are(video, scan):
    scan(video, "--boxed", "boxed", "--boxes", "boxes")
    boxes = {
        line["frame"]: line["faces"][0]["box"] for line in json_lines(Path("boxes").read_text())
    }
    [copy] = Path("boxed").iterdir()
    for drawn, plain in zip(frames(copy), frames(video), strict=True):
        assert drawn.offset == pytest.approx(plain.offset)
        changed = np.abs(drawn.bgr.astype(int) - plain.bgr).max(axis=2) > 60
        if box := boxes.get(drawn.number):
            x, y, width, height = map(round, box)
            assert changed[y : y + height, [x, x + width]].mean() > 0.5
        else:
            assert changed.mean() < 0.001


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--boxes", "nvr/a.mp4"], "names a video"),
        (["--report", "nvr/no-extension"], "names a video"),
        (["--report", "nvr"], "is a folder"),
        (["--boxes", "facesieve-out/facesieve.db"], "overwrite the store"),
        (["--boxes", "x", "--report", "./x"], "the same file"),
        (["--clips", "nvr/a.mp4"], "is a file"),
        (["--boxed", "nvr/a.mp4/below"], "cannot be written"),
    ],
)
def test_an_export_that_would_fail_or_do_harm_is_refused_first(video, scan, options, words):
    os.link(video, "nvr/no-extension")
    status, _, log = scan("nvr", *options)
    assert status == 2
    assert words in log
    assert not Path("facesieve-out").exists()


def test_the_report_in_a_browser(video, scan, monkeypatch):
    video.rename("nvr/ch1_20270102235955.mp4")  # its last visit is after midnight
    write_video('nvr/<img src=x onerror="alert(1)">#é.mp4')
    Path("nvr/broken.mp4").write_text("not video")
    scan("nvr", "--timezone", "Asia/Tokyo", "--report", "pages/all.html", "--clips", "clips")
    monkeypatch.setattr(report, "MAX_PICTURES", 2)
    scan("nvr", "--report", "pages/few.html")
    with chromium() as browser:
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := Path("pages/all.html").absolute().as_uri())
        expect(page.locator("h1")).to_have_text("4 appearances")
        expect(page.locator("#problems")).to_contain_text("nvr/broken.mp4")
        expect(page.locator("h3")).to_contain_text(["Sat 2 Jan", "Sun 3 Jan", "<img src=x onerror"])
        expect(page.locator("figure b")).to_contain_text(["23:59:5", "23:59:5", "00:00:0", "+0:0"])
        for picture in page.locator("figure img").all():
            picture.scroll_into_view_if_needed()
            assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 40
        page.locator(".lane a").last.click()
        link = page.locator("figure:target a").evaluate("a => decodeURIComponent(a.pathname)")
        assert Path(link).is_file()
        assert Path(link).name.startswith("<img")
        assert requests == [address]

        page.goto(Path("pages/few.html").absolute().as_uri())
        expect(page.locator("figure")).to_have_count(2)
        expect(page.locator("body")).to_contain_text("The 2 faces that score highest")
