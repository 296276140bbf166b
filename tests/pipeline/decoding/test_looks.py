"""The look maker as a camera drives it."""

from itertools import pairwise

import pytest

from pipeline.decoding.looks import LookMaker
from pipeline.decoding.streams import Packets, open_video
from pipeline.decoding.viewer import WHOLE_EVERY_S
from pipeline.messages import Settings, Source
from tests.support.looks import difference, looks_of, pictures
from tests.support.video import ONE_VISIT, Scene, write_video

SOURCE = Source(name="door", settings=Settings())


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("looks") / "a.mp4", fps=30)


def connection(maker, path, began=1000.0, each=lambda index: True):
    """`each` is called before every packet, and says whether it gets through."""
    with open_video(path) as stream:
        maker.start(stream)
        for index, packet in enumerate(Packets(stream)):
            if each(index):
                yield from maker.take(packet, began + index / 30)
        yield from maker.finish()


@pytest.mark.parametrize(
    ("name", "options", "skips"),
    [
        ("a.mp4", {}, True),
        ("a.ts", {"codec": "libx265"}, True),
        ("a.mp4", {"options": {"x264-params": "intra-refresh=1"}}, False),
    ],
)
def test_frames_just_before_an_idr_picture_are_not_decoded(tmp_path, name, options, skips):
    path = write_video(tmp_path / name, duration_s=3, fps=30, **options)
    looks = looks_of(path, sleep=False)
    assert sum(look.counts.decoded for look in looks) == 90 - 2 * 4 * skips
    assert looks[-1].ending.damage is None


def test_six_looks_a_second_and_the_last_frame(clip):
    looks = list(connection(LookMaker(SOURCE), clip))
    assert [look.frame for look in looks] == [*range(0, 90, 5), 89]
    assert all(look.time == pytest.approx(1000 + look.offset) for look in looks)
    assert [look.frame for look in looks if look.patch] == [0, *range(15, 65, 5)]


def test_it_waits_for_a_keyframe(clip):
    looks = list(connection(LookMaker(SOURCE), clip, each=lambda index: index >= 10))
    assert (looks[0].frame, looks[0].offset, looks[0].time) == (0, 0, 1001)
    assert not any(look.counts.damaged_packets for look in looks)


def test_a_new_connection_goes_on_counting_with_a_whole_picture(clip):
    maker = LookMaker(SOURCE)
    first = [*connection(maker, clip), maker.status("down", "gone")]
    second = list(connection(maker, clip, began=1060))
    looks = first + second
    assert [look.number for look in looks] == list(range(len(looks)))
    assert all(a.offset <= b.offset for a, b in pairwise(looks))
    assert second[0].patch.whole and second[0].frame == 90
    assert second[0].offset == pytest.approx(60, abs=0.1)
    assert sum(look.counts.frames for look in looks) == 180


def test_changes_during_skipped_looks_go_with_the_next(clip):
    maker = LookMaker(SOURCE, busy=lambda: 0.3 < maker.offset < 1.4)
    looks = list(connection(maker, clip))
    assert sum(look.counts.dropped_looks.get("overload", 0) for look in looks) == 7
    assert all(difference(bgr, ONE_VISIT.bgr(look.offset)) < 3 for look, bgr in pictures(looks))


def test_a_whole_picture_goes_on_request(clip):
    maker = LookMaker(SOURCE)
    looks = connection(maker, clip, each=lambda index: index != 72 or not maker.request_whole())
    assert [look.frame for look in looks if look.patch and look.patch.whole] == [0, 75]


def test_a_whole_picture_goes_now_and_then_even_asleep(tmp_path):
    still = write_video(tmp_path / "a.mp4", Scene(size=(96, 64)), duration_s=65, fps=6)
    wholes = [look.offset for look in looks_of(still) if look.patch]
    assert wholes == [0, WHOLE_EVERY_S, 2 * WHOLE_EVERY_S]
