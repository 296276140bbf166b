"""A segment read alone numbers and times its frames as a reading of the whole file does."""

from itertools import pairwise

import msgspec
import numpy as np
import pytest

from pipeline.decoding import entries
from pipeline.decoding.beats import beat
from pipeline.decoding.files import OVERLAP_S, frames, plan
from pipeline.messages import Segment, Settings, decode, encode
from tests.support.looks import difference, looks_of, pictures, plainly_decoded
from tests.support.video import write_video

FPS, DURATION_S, BITS = 25, 11, 9
B = {"b_frames": 3}
OPEN = {"b_frames": 3, "open_gop": True}
H265 = {"codec": "libx265"}
FRAGMENTED = {"container_options": {"movflags": "frag_keyframe+empty_moov"}}
CLIPS = {
    "plain.mp4": {},
    "b.mp4": B,
    "open.mp4": OPEN,
    "fragmented.mp4": B | FRAGMENTED,
    "h265.mp4": H265 | OPEN,
    "open.mkv": OPEN,
    "b.flv": B,
    "b.avi": B,
    "open.ts": OPEN,
    "h265.ts": H265 | OPEN,
    "h264.vob": {"noisy_rows": 24},
    "mpeg2.vob": {"codec": "mpeg2video", "b_frames": 2, "noisy_rows": 24},
    "mpeg4.avi": {"codec": "mpeg4", "b_frames": 2},
    "plain.h264": {},
    "open.h264": OPEN,
    "open.hevc": H265 | OPEN,
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime"}},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
}


class Counter:
    """A scene that shows its own frame number, in binary."""

    def __init__(self, noisy_rows=0):
        self.noisy_rows = noisy_rows

    def bgr(self, offset):
        bits = round(offset * FPS) >> np.arange(BITS) & 1
        stripes = np.repeat(40 + 160 * bits, 16).astype(np.uint8)
        bgr = np.broadcast_to(stripes[:, None], (64, 16 * BITS, 3)).copy()
        bgr[: self.noisy_rows] = np.random.default_rng(bits).integers(256, size=bgr.shape)[
            : self.noisy_rows
        ]
        return bgr


def number_shown(bgr):
    return int((bgr[32, 8::16, 1] > 120) @ (1 << np.arange(BITS)))


def counting(path, noisy_rows=0, **options):
    return write_video(path, Counter(noisy_rows), duration_s=DURATION_S, fps=FPS, **options)


@pytest.mark.parametrize("name", CLIPS)
def test_every_look_shows_the_frame_that_it_names(tmp_path, name, monkeypatch):
    path = counting(tmp_path / name, **CLIPS[name])
    recording = plan(path, Settings(), segment_s=3)
    assert recording.frames == FPS * DURATION_S
    assert recording.duration_s == pytest.approx(DURATION_S, abs=0.01)
    assert len(recording.segments) >= 3 and recording.segments[-1].entry
    assert all(a.end_frame == b.first_frame for a, b in pairwise(recording.segments))
    on_beat = {n for n in range(recording.frames) if beat(n / FPS) > beat((n - 1) / FPS)}
    monkeypatch.setattr(entries, "RUN_UP_BYTES", 20_000)
    sought, landed = entries._sought, []
    monkeypatch.setattr(entries, "_sought", lambda *a: landed.append(sought(*a)) or landed[-1])
    for segment in recording.segments:
        looks = looks_of(path, decode(encode(segment), Segment))
        end = segment.end_frame or recording.frames
        for look, bgr in pictures(looks):
            if look.frame >= segment.first_frame - FPS:
                assert number_shown(bgr) == look.frame
                assert look.offset == pytest.approx(look.frame / FPS, abs=0.001)
        own = {look.frame for look in looks if look.frame >= segment.first_frame}
        assert own == {n for n in on_beat if segment.first_frame <= n < end} | {end - 1}
        assert looks[0].offset <= max(0, segment.start_s - OVERLAP_S)
        assert looks[0].patch.whole
        assert [look.number for look in looks] == list(range(len(looks)))
        assert (looks[-1].ending.frames, looks[-1].ending.damage) == (end, None)
    assert landed and all(landed), "a segment read the file from its start"


def test_a_segment_that_cannot_be_sought_is_found_by_counting(tmp_path):
    path = counting(tmp_path / "a.mkv", **OPEN)
    segment = plan(path, Settings(), segment_s=3).segments[-1]
    lost = msgspec.structs.replace(segment.entry, position=None)
    counted = looks_of(path, msgspec.structs.replace(segment, entry=lost))
    assert [(k.frame, k.offset, k.patch) for k in counted] == [
        (k.frame, k.offset, k.patch) for k in looks_of(path, segment)
    ]


def test_frames_that_share_a_timestamp_are_timed_by_their_rate(tmp_path):
    path = counting(tmp_path / "tiny-frames.vob")
    recording = plan(path, Settings(), segment_s=3)
    assert recording.duration_s == pytest.approx(DURATION_S, abs=0.05)
    for look, bgr in pictures(looks_of(path, recording.segments[-1])):
        assert number_shown(bgr) == look.frame == pytest.approx(look.offset * FPS, abs=1.01)


def test_timestamps_that_start_again_do_not_turn_time_back(tmp_path):
    path = tmp_path / "joined.ts"
    path.write_bytes(counting(tmp_path / "a.ts", **B).read_bytes() * 2)
    recording = plan(path, Settings(), segment_s=7)
    assert recording.duration_s == pytest.approx(2 * DURATION_S, abs=0.01)
    for segment in recording.segments:
        for look, bgr in pictures(looks_of(path, segment)):
            assert number_shown(bgr) == look.frame % (FPS * DURATION_S)
            assert look.offset == pytest.approx(look.frame / FPS, abs=0.001)


def test_a_stream_cut_between_keyframes_counts_from_its_first_one(tmp_path):
    path = counting(tmp_path / "a.ts", **OPEN)
    path.write_bytes(path.read_bytes()[188 * 20 :])
    shown = [(look, number_shown(bgr)) for look, bgr in pictures(looks_of(path))]
    first = shown[0][1]
    assert first % FPS == 0 < first and shown[0][0].offset == 0
    assert all(number == first + look.frame for look, number in shown)
    assert shown[-1][0].ending.damage is None


@pytest.mark.parametrize("options", [B, H265 | B, {"codec": "mjpeg", "pix_fmt": "yuvj420p"}])
def test_frames_that_nothing_needs_are_not_decoded(tmp_path, options):
    looks = looks_of(counting(tmp_path / "a.mkv", **options), sleep=False)
    assert sum(look.counts.frames for look in looks) == FPS * DURATION_S
    assert sum(look.counts.decoded for look in looks) < 0.75 * FPS * DURATION_S


def test_frames_gives_every_frame_from_the_moment_asked_for(tmp_path):
    path = write_video(tmp_path / "a.mp4", Counter(), duration_s=40, fps=5, **B)
    plain = plainly_decoded(path)
    assert [frame.number for frame in frames(path)] == list(range(200))
    late = list(frames(path, start_s=36.1))
    assert [frame.number for frame in late] == list(range(181, 200))
    assert all(difference(frame.bgr, plain[frame.number]) < 1 for frame in late)
    assert late[0].offset == pytest.approx(36.2)
