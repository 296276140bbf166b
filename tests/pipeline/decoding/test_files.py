"""Files as they come: odd pictures, odd names, damage, and things that are not video."""

import os
import socket
from datetime import UTC, datetime

import av
import cv2
import numpy as np
import pytest

from detector.errors import UsageError
from pipeline.decoding import streams
from pipeline.decoding.errors import NotAVideo, NoVideo, VideoError
from pipeline.decoding.files import frames, plan
from pipeline.messages import Settings
from tests.support.looks import difference, looks_of, pictures
from tests.support.video import Scene, Visit, write_video

WALL = cv2.GaussianBlur(Scene().bgr(0), (0, 0), 2)
SCENE = Scene((Visit(0, 9, 40, (0.3, 0.4), (0.9, 0.4)),), size=(208, 160), background=WALL)


def short(path, scene=SCENE, **options):
    return write_video(path, scene, **{"duration_s": 0.4} | options)


def first_picture(path, **settings):
    look, bgr = next(pictures(looks_of(path, **settings)))
    return look.patch, bgr


@pytest.mark.parametrize(
    "options",
    [
        *({"rotation": r, "mirrored": m} for r in (0, 90, 180, 270) for m in (False, True)),
        {"pixel_aspect": 2},
        {"pixel_aspect": 0.5},
        {"pixel_aspect": 2, "rotation": 90},
        {"pix_fmt": "yuv420p10le"},
        {"pix_fmt": "yuvj420p"},
        {"pix_fmt": "yuv422p"},
        {"pix_fmt": "yuvj444p"},
        {"pix_fmt": "yuvj422p", "codec": "mjpeg"},
        {"pix_fmt": "rgb24", "codec": "png"},
        {"options": {"x264-params": "tff=1"}},
    ],
    ids=str,
)
def test_the_picture_arrives_as_it_is_displayed(tmp_path, options):
    path = short(tmp_path / "a.mov", **options)
    patch, bgr = first_picture(path)
    assert plan(path, Settings()).display_size == patch.display_size == SCENE.size
    for picture in bgr, next(frames(path)).bgr:
        assert difference(picture, SCENE.bgr(0)) < 3.5
        assert np.allclose(picture.mean(axis=(0, 1)), SCENE.bgr(0).mean(axis=(0, 1)), atol=3)


def test_grey_video_keeps_its_brightness_and_has_no_colour(tmp_path):
    _, bgr = first_picture(short(tmp_path / "a.mkv", codec="ffv1", pix_fmt="gray"))
    assert difference(bgr, SCENE.bgr(0)) < 2
    assert np.ptp(bgr, axis=2).max() <= 1


@pytest.mark.parametrize("size", [(99, 51), (10, 6)])
def test_odd_and_tiny_sizes(tmp_path, size):
    patch, bgr = first_picture(short(tmp_path / "a.mkv", Scene(size=size), codec="ffv1"))
    assert patch.display_size == size
    assert difference(cv2.resize(bgr, size), Scene(size=size).bgr(0)) < 4


@pytest.mark.parametrize(("min_face", "size"), [(12, (416, 320)), (30, (166, 128)), (96, (52, 40))])
def test_the_picture_is_scaled_so_that_the_smallest_face_is_24_px(tmp_path, min_face, size):
    patch, bgr = first_picture(short(tmp_path / "a.mp4"), min_face=min_face)
    assert (patch.size, patch.display_size) == (size, SCENE.size)
    assert difference(bgr, cv2.resize(SCENE.bgr(0), size, interpolation=cv2.INTER_AREA)) < 4


def test_a_change_of_size_brings_a_whole_picture(tmp_path):
    sizes, path = [(160, 128), (96, 64), (160, 128)], tmp_path / "joined.h264"
    parts = [short(tmp_path / "part.h264", Scene(size=size)).read_bytes() for size in sizes]
    path.write_bytes(b"".join(parts))
    looks = looks_of(path)
    assert [k.patch.display_size for k in looks if k.patch and k.patch.whole] == sizes
    assert (looks[-1].ending.frames, looks[-1].ending.damage) == (18, None)


def test_a_varying_rate_and_a_pause_keep_their_times(tmp_path):
    offsets = [0, 0.2, 1.3, 1.5, 4, 600, 600.25]
    looks = looks_of(short(tmp_path / "a.mkv", offsets=offsets, b_frames=2))
    assert [look.offset for look in looks[:-1]] == pytest.approx(offsets)


def test_the_time_of_creation_is_the_containers_or_none(tmp_path):
    dated = short(tmp_path / "a.mp4", metadata={"creation_time": "2024-02-09T20:23:48Z"})
    assert plan(dated, Settings()).created == datetime(2024, 2, 9, 20, 23, 48, tzinfo=UTC)
    assert plan(short(tmp_path / "b.mp4"), Settings()).created is None


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("12:30:00 вход 門.MP4", "mp4"),
        ("concat:a|b", "mp4"),
        ("frame%03d.jpg", "matroska"),
        ("really-ps.mp4", "vob"),
        ("really-mp4.mjpeg", "mp4"),
        ("raw.txt", "h264"),
        (os.fsdecode(b"caf\xe9.ts"), "mpegts"),
    ],
    ids=ascii,
)
def test_content_decides_and_any_name_will_do(tmp_path, monkeypatch, name, format):
    short(tmp_path / "clip", format=format, duration_s=1).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert looks_of(name)[-1].ending.frames == 15


def test_a_bare_stream_of_jpegs_is_known_by_its_name(tmp_path):
    path = short(tmp_path / "a.MJPG", codec="mjpeg", pix_fmt="yuvj420p", format="mjpeg")
    assert looks_of(path)[-1].ending.frames == 6


@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://127.0.0.1:{port}/a.ts\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile real.ts\n",
        "v=0\nc=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 96\na=rtpmap:96 H264/90000\n",
    ],
)
@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
def test_a_playlist_opens_nothing(tmp_path, text, name):
    short(tmp_path / "real.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / name).write_text(text.format(port=server.getsockname()[1]))
        with pytest.raises(NotAVideo):
            plan(tmp_path / name, Settings())
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_what_is_not_video_says_so(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.mp4").write_text("some notes\n" * 50)
    cv2.imwrite(str(tmp_path / "still.jpg"), WALL)
    os.mkfifo(tmp_path / "pipe.mp4")
    for name in "empty.mp4", "notes.mp4", "still.jpg", "pipe.mp4", ".":
        with pytest.raises(NotAVideo):
            plan(tmp_path / name, Settings())
    with pytest.raises(VideoError, match="No such file"):
        plan(tmp_path / "missing.mp4", Settings())


def test_sound_with_cover_art_has_no_video(tmp_path):
    with av.open(tmp_path / "song.m4a", "w", "mp4") as container:
        sound, cover = container.add_stream("aac", 8000), container.add_stream("mjpeg")
        cover.codec_context.pix_fmt, cover.disposition = (
            "yuvj420p",
            av.stream.Disposition.attached_pic,
        )
        container.mux([*cover.encode(av.VideoFrame.from_ndarray(WALL, "bgr24")), *cover.encode()])
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 4096), np.float32), "fltp")
        silence.sample_rate = 8000
        container.mux([*sound.encode(silence), *sound.encode()])
    with pytest.raises(NoVideo, match="no video"):
        plan(tmp_path / "song.m4a", Settings())


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.h264"])
def test_a_picture_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    path = short(tmp_path / name)
    monkeypatch.setattr(streams, "MAX_PIXELS", 208 * 160 - 1)
    with pytest.raises(VideoError, match="208x160, past the limit"):
        plan(path, Settings())


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"container_options": {"movflags": "faststart"}, "b_frames": 2}),
        ("fragmented.mp4", {"container_options": {"movflags": "frag_keyframe+empty_moov"}}),
        ("a.mkv", {}),
        ("a.avi", {}),
        ("a.flv", {}),
        ("a.ts", {"b_frames": 2}),
        ("a.vob", {}),
        ("a.h264", {}),
        ("a.hevc", {"codec": "libx265"}),
    ],
)
def test_a_truncated_file_gives_what_it_has_and_is_never_clean(tmp_path, name, options):
    scene = Scene(SCENE.visits, SCENE.size, noise=6)
    path = short(tmp_path / name, scene, duration_s=3, **options)
    whole = path.read_bytes()
    assert looks_of(path)[-1].ending.damage is None
    for share in 0.53, 0.61, 0.87:
        path.write_bytes(whole[: int(share * len(whole))])
        ending = looks_of(path)[-1].ending
        assert ending.damage and 45 * share - 12 < ending.frames < 45


def test_an_mp4_cut_before_its_index_names_the_cause(tmp_path):
    path = short(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(VideoError, match="index is missing"):
        plan(path, Settings())


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv", "a.avi"])
def test_damage_in_the_middle_is_reported_and_the_rest_is_read(tmp_path, name):
    scene = Scene(SCENE.visits, SCENE.size, noise=6)
    path = short(tmp_path / name, scene, duration_s=4)
    data = bytearray(path.read_bytes())
    at = len(data) * 2 // 5
    data[at : at + 4000] = bytes(4000)
    path.write_bytes(data)
    look, bgr = list(pictures(looks_of(path)))[-1]
    assert look.ending.damage
    assert difference(bgr, scene.bgr(59 / 15), scene.boxes(59 / 15)[0]) < 9


def test_a_file_that_shrinks_after_planning_is_not_clean(tmp_path):
    path = short(tmp_path / "a.h264", duration_s=3)
    segment = plan(path, Settings(), segment_s=2).segments[0]
    short(path, duration_s=1)
    assert "changed" in looks_of(path, segment)[-1].ending.damage


@pytest.mark.parametrize(
    ("name", "words"), [("warp", "no hardware decoding of type"), ("cuda:99", "'cuda")]
)
def test_an_absent_device_is_named(tmp_path, name, words):
    with pytest.raises(UsageError, match=words):
        plan(short(tmp_path / "a.mp4"), Settings(hwaccel=name))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.webm", {"codec": "libvpx"}),
        ("live.mkv", {"container_options": {"live": "1"}}),
        ("a.wmv", {"codec": "wmv2"}),
    ],
)
def test_a_gap_that_the_demuxer_steps_over_is_reported(tmp_path, name, options):
    path = short(tmp_path / name, Scene(size=SCENE.size, noise=6), duration_s=8, **options)
    whole = path.read_bytes()
    assert looks_of(path)[-1].ending.damage is None
    third = len(whole) // 3
    for rest in b"", bytes(2 * third), bytes(third) + whole[2 * third :]:
        path.write_bytes(whole[:third] + rest)
        assert looks_of(path)[-1].ending.damage


def test_metadata_need_not_be_utf_8(tmp_path):
    path = short(tmp_path / "a.avi", metadata={"title": "cafXe"})
    path.write_bytes(path.read_bytes().replace(b"cafXe", b"caf\xe9e"))
    assert plan(path, Settings()).frames
