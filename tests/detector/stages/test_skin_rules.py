import numpy as np
import pytest
from msgspec.structs import replace

from detector.picture import Picture
from detector.stages.skin_rules import SkinRules, balanced_rgb, cleaned, colour_coordinates

SKIN = 200, 140, 110
AROUND_SKIN = colour_coordinates(np.uint8([SKIN])).T + np.float32([0.03, 0.05, 9, 9, 9, 5])[
    :, None
] * np.float32([-1, 1])
RULES = SkinRules(name="skin", spaces=["rgb"], bounds=AROUND_SKIN, least_share=0.3)


@pytest.mark.parametrize(
    ("rgb", "is_skin"),
    [
        (SKIN, True),
        ((96, 41, 21), True),
        ((95, 41, 21), False),
        ((96, 40, 21), False),
        ((96, 41, 20), False),
        ((150, 135, 100), False),
        ((150, 100, 150), False),
        ((225, 220, 180), True),  # under flash
        ((225, 220, 170), False),
        ((225, 220, 222), False),
    ],
)
def test_the_rgb_rule(rgb, is_skin):
    assert RULES.segment(np.uint8([[rgb]])).item() == is_skin


@pytest.mark.parametrize("space", ["tsl", "ycbcr", "yiq"])
def test_another_space_rejects_more(space):
    skin_and_red = np.uint8([[SKIN, (220, 50, 60)]])
    assert RULES.segment(skin_and_red).tolist() == [[1, 1]]
    assert replace(RULES, spaces=["rgb", space]).segment(skin_and_red).tolist() == [[1, 0]]


def test_balance_lessens_a_tint_and_lifts_a_dark_picture():
    r, g, b = balanced_rgb(Picture.from_bgr(np.full((8, 8, 3), (66, 60, 56), np.uint8)))[0, 0]
    assert [r, g, b] == pytest.approx([128] * 3, abs=4)


def test_morphology_drops_specks_and_fills_holes():
    mask = np.zeros((40, 40), np.uint8)
    mask[8:28, 8:28], mask[14:17, 14:17], mask[35, 35] = 1, 0, 1
    assert cleaned(mask)[9:27, 9:27].all()
    assert not cleaned(mask)[30:].any()


def test_only_windows_on_skin_pass_unless_the_picture_is_grey():
    bgr = np.full((80, 80, 3), (150, 130, 100), np.uint8)
    bgr[:30, :30] = SKIN[::-1]
    windows = np.float32([[-2, -2, 28, 28, 0, 1], [50, 50, 34, 34, 0, 1]])
    assert RULES(Picture.from_bgr(bgr), windows).tolist() == windows[:1].tolist()
    assert len(RULES(Picture.from_bgr(bgr[..., [1, 1, 1]].copy()), windows)) == 2
