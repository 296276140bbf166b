import os
from pathlib import Path

import pytest

from pipeline.bulk.kinds import is_beside_video
from pipeline.bulk.walking import find_files

MP4_START = b"\0\0\0\x20ftypisom"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names, content=b"x"):
    for name in map(Path, names):
        name.parent.mkdir(parents=True, exist_ok=True)
        name.write_bytes(content)


def sources(*paths, leave_out=()):
    return [file.source for file in find_files(paths, is_beside_video, leave_out).files]


def test_any_name_is_found_in_a_fixed_order():
    wanted = ["d/A.MP4", "d/b/12:00 вход 入口.dav", "d/c.strange", "d/no-extension"]
    make(*wanted, os.fsdecode(b"d/z\xe9.avi"))
    assert sources("d") == [*wanted, "d/z\\xe9.avi"]


def test_side_files_are_passed_over_unless_named_or_video_inside():
    make("d/a.txt", "d/a.JPG", "d/Thumbs.db", "d/.DS_Store", "d/a.m3u8")
    make("d/._a.mp4", "d/.Trash/a.mp4", "d/@eaDir/a.mp4", "d/a.facesieve.mp4", content=MP4_START)
    make("d/video.jpg", content=MP4_START)
    assert sources("d") == ["d/video.jpg"]
    assert sources("d", "d/a.txt") == ["d/video.jpg", "d/a.txt"]


def test_links_are_followed_once_and_never_upward():
    make("d/z.mp4", "elsewhere/b.mp4", "neighbour.mp4")
    links = {"a.mp4": "z.mp4", "self": ".", "up": "..", "disk": "../elsewhere"}
    for link, target in links.items():
        Path("d", link).symlink_to(target)
    Path("elsewhere/back").symlink_to("../d")
    assert sources("d") == ["d/z.mp4", "d/disk/b.mp4"]


def test_a_file_named_twice_is_found_once():
    make("d/a.mp4", "d/b.mp4")
    assert sources("d/b.mp4", "./d/../d/b.mp4", "d", Path("d").absolute()) == ["d/b.mp4", "d/a.mp4"]


def test_the_results_folder_is_left_out():
    make("d/a.mp4", "d/out/locks/scan")
    assert sources("d", leave_out=[Path("d/out")]) == ["d/a.mp4"]


def test_what_cannot_be_read_is_named_and_a_pipe_is_never_opened():
    make("d/a.mp4")
    os.mkfifo("d/pipe.mp4")
    os.mkfifo("d/pipe.txt")
    os.mkfifo("named")
    Path("d/gone.mp4").symlink_to("nowhere")
    Path("d/loop.mp4").symlink_to("loop.mp4")
    found = find_files(["d", "missing.mp4", "named", ""], is_beside_video)
    assert [file.source for file in found.files] == ["d/a.mp4"]
    assert found.unreadable == {
        "d/gone.mp4": "No such file or directory",
        "d/loop.mp4": "Too many levels of symbolic links",
        "missing.mp4": "No such file or directory",
        "named": "not a regular file or a folder",
        "": "No such file or directory",
    }
