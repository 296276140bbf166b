import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from detector.crops import Cut, cut_plane
from detector.picture import OCTAVES, Picture, U, V, Y, planes_to_bgr


def noise(height, width):
    return np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)


@given(st.integers(1, 70), st.integers(1, 70))
def test_each_octave_is_the_mean_of_the_last(height, width):
    picture = Picture.from_bgr(noise(height, width))
    assert picture.plane(Y, 0).shape == (height, width)
    for channel in (Y, U, V):
        for octave in range(1 if channel == Y else 2, OCTAVES):
            larger = picture.plane(channel, octave - 1).astype(int)
            even = np.pad(larger, [(0, side % 2) for side in larger.shape], "edge")
            sums = even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]
            assert (picture.plane(channel, octave) == (sums + 2) // 4).all()


def test_colours_survive_the_round_trip():
    bgr = np.full((8, 8, 3), (40, 120, 200), np.uint8)
    picture = Picture.from_bgr(bgr)
    back = planes_to_bgr(picture.plane(Y, 0), picture.plane(U, 1), picture.plane(V, 1))
    assert np.abs(back.astype(int) - bgr).max() <= 2


def test_refilling_forgets_what_was_derived():
    picture = Picture.from_bgr(noise(16, 16))
    assert picture.grey(0.5).std() > 0
    flat = np.full((16, 16), 90, np.uint8)
    picture.refill(flat, flat[:8, :8], flat[:8, :8])
    assert (picture.grey(0.5) == 90).all()


@given(st.integers(-20, 60), st.integers(-20, 60), st.integers(0, 3))
def test_a_crop_is_the_pixels_under_it_with_the_edge_repeated(left, top, quarter_turns):
    picture, crop = Picture.from_bgr(noise(40, 50)), np.empty((8, 8), np.float32)
    cut = Cut(left + 4.0, top + 4.0, 8.0, quarter_turns * np.pi / 2)
    cut_plane(picture.pixels, picture.layout, Y, cut, crop)
    under = np.pad(picture.plane(Y, 0), 40, "edge")[top + 40 : top + 48, left + 40 : left + 48]
    assert np.allclose(crop, np.rot90(under, quarter_turns), atol=0.01)
