import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.messages import TILE_PX, MalformedMessage, Patch
from pipeline.tiles import Canvas, Planes, grid_shape, pack


def random_planes(size, seed=0):
    """With junk past the picture's edge, as decoders leave it."""
    random = np.random.default_rng(seed)
    half = -(-size[0] // 2), -(-size[1] // 2)
    y, u, v = (
        random.integers(0, 256, (height, width // 8 * 8 + 16), np.uint8)
        for width, height in (size, half, half)
    )
    for plane in y, u, v:
        plane.flags.writeable = False
    return Planes(y, u, v, size)


def patch_of(planes, tiles=None):
    rows, columns = grid_shape(planes.size)
    numbers = np.array(range(rows * columns) if tiles is None else tiles, np.uint32)
    return Patch(
        size=planes.size,
        display_size=planes.size,
        whole=tiles is None,
        tiles=numbers.tobytes(),
        pixels=pack(planes, numbers).tobytes(),
    )


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 140), st.integers(1, 100))
def test_a_whole_patch_gives_the_picture_with_its_edge_repeated(width, height):
    planes, canvas = random_planes((width, height)), Canvas()
    assert canvas.apply(patch_of(planes)).all()
    for got, sent, step in (
        (canvas.y, planes.y, 1),
        (canvas.u, planes.u, 2),
        (canvas.v, planes.v, 2),
    ):
        picture = sent[:, : -(-width // step)]
        padding = [(0, have - has) for have, has in zip(got.shape, picture.shape, strict=True)]
        assert np.array_equal(got, np.pad(picture, padding, "edge"))


def test_a_partial_patch_paints_its_own_tiles_only():
    old, new, canvas = random_planes((96, 64)), random_planes((96, 64), seed=1), Canvas()
    canvas.apply(patch_of(old))
    changed = canvas.apply(patch_of(new, [1, 5]))
    assert changed.tolist() == [[False, True, False], [False, False, True]]
    painted = np.kron(changed, np.ones((TILE_PX, TILE_PX), bool))
    assert np.array_equal(canvas.y, np.where(painted, new.y[:, :96], old.y[:, :96]))


def test_full_range_samples_arrive_in_video_range():
    planes, canvas = random_planes((64, 64))._replace(full_range=True), Canvas()
    canvas.apply(patch_of(planes))
    assert np.abs(canvas.y - (16 + planes.y[:, :64] * (219 / 255))).max() < 1
    assert np.abs(canvas.u - (128 + (planes.u[:, :32] - 128.0) * (224 / 255))).max() < 1


@pytest.mark.parametrize(
    "fault",
    [
        {"tiles": np.uint32([6]).tobytes()},
        {"tiles": b"\0" * 5},
        {"pixels": b""},
        {"whole": True},
        {"size": (640, 480)},
        {"size": (-96, -64)},
    ],
)
def test_a_patch_that_does_not_fit_is_refused(fault):
    planes, canvas = random_planes((96, 64)), Canvas()
    canvas.apply(patch_of(planes))
    with pytest.raises(MalformedMessage):
        canvas.apply(msgspec.structs.replace(patch_of(planes, [1]), **fault))
