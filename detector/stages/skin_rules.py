"""The first paper's skin segmentation: colour balance, explicit rules, and morphology."""

from typing import Literal, get_args

import cv2
import numpy as np

from detector.crops import BLACK
from detector.kernels import Bytes, Floats, Mask, kernel
from detector.picture import Picture, U, V, Y
from detector.stages.base import Stage
from detector.windows import H, W, Windows, X
from detector.windows import Y as TOP

Space = Literal["rgb", "tsl", "ycbcr", "yiq"]
SPACES: tuple[Space, ...] = get_args(Space)

MASK_STEP_PX = 2  # the mask has the resolution of the chroma planes
LEAST_SPREAD = 2.0  # of U and V; below it the picture is grey, and colour says nothing
GREATEST_TINT = 1.08  # a portrait's mean colour is skin, which full balance would turn grey
MID_GREY, GREATEST_LIFT = 128, 3.0
LIT_SKIN = 220  # a lit face in a dark room must not be lifted to white
SQUARE = np.ones((3, 3), np.uint8)

# BT.601, from video-range Y, U, V and 1 to R, G and B.
TO_RGB = np.array(
    [[1.164, 0, 1.596, -222.9], [1.164, -0.392, -0.813, 135.6], [1.164, 2.017, 0, -276.8]]
)


class SkinRules(Stage, tag="skin_rules"):
    uses_skin = True

    spaces: list[Space]  # a pixel is skin if it is so in all of them
    bounds: np.ndarray  # (6, 2): the least and greatest T, S, Cb, Cr, I and Q
    least_share: float  # of a window's pixels

    def __post_init__(self) -> None:
        if self.bounds.shape != (6, 2):
            raise ValueError("skin needs six pairs of bounds")

    def __call__(self, picture: Picture, windows: Windows) -> Windows:
        sums = picture.derived(("skin", id(self)), lambda: cv2.integral(self.mask(picture)))
        return windows.compress(_covered(sums, windows, self.least_share), axis=0)

    def mask(self, picture: Picture) -> Bytes:
        """1 on skin, at half the picture's size. In a grey picture, anything may be skin."""
        if not has_colour(picture):
            return np.ones_like(picture.plane(U, 1))
        return cleaned(self.segment(balanced_rgb(picture)))

    def segment(self, rgb: Bytes) -> Bytes:
        wanted = np.array([space in self.spaces for space in SPACES])
        return _segment(rgb.reshape(-1, 3), wanted, self.bounds).reshape(rgb.shape[:2])


def has_colour(picture: Picture) -> bool:
    return bool(np.hypot(picture.plane(U, 3).std(), picture.plane(V, 3).std()) >= LEAST_SPREAD)


def balanced_rgb(picture: Picture) -> Bytes:
    """The picture at half size, moved toward a grey world and, if it is dark, toward mid-grey."""
    yuv = cv2.merge([picture.plane(channel, 1) for channel in (Y, U, V)])
    means = np.maximum(TO_RGB @ (*cv2.mean(yuv)[:3], 1), 1)
    tint = np.clip(means.mean() / means, 1 / GREATEST_TINT, GREATEST_TINT)
    brightest = max(1.164 * (np.quantile(picture.plane(Y, 3), 0.99) - BLACK), 1)
    lift = np.clip(min(MID_GREY / means.mean(), LIT_SKIN / brightest), 1, GREATEST_LIFT)
    return np.asarray(cv2.transform(yuv, TO_RGB * (tint * lift)[:, None]), np.uint8)


def cleaned(mask: Bytes) -> Bytes:
    """Opening drops specks, closing fills eyes and mouths, and a median filter smooths the rest."""
    opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, SQUARE)
    closed = cv2.morphologyEx(opened, cv2.MORPH_CLOSE, SQUARE, iterations=2)
    return np.asarray(cv2.medianBlur(closed, 3), np.uint8)


@kernel
def colour_coordinates(rgb: Bytes) -> Floats:
    """T, S, Cb, Cr, I and Q of each of (n, 3) colours."""
    table = np.empty((len(rgb), 6), np.float32)
    for i in range(len(rgb)):
        r, g, b = float(rgb[i, 0]), float(rgb[i, 1]), float(rgb[i, 2])
        for column, value in enumerate(_tsl(r, g, b) + _ycbcr(r, g, b) + _yiq(r, g, b)):
            table[i, column] = value
    return table


@kernel
def _segment(rgb: Bytes, wanted: Mask, bounds: Floats) -> Bytes:
    mask = np.empty(len(rgb), np.uint8)
    by_rgb, by_tsl, by_ycbcr, by_yiq = wanted
    for i in range(len(rgb)):
        r, g, b = float(rgb[i, 0]), float(rgb[i, 1]), float(rgb[i, 2])
        mask[i] = (
            (not by_rgb or _is_skin_in_rgb(r, g, b))
            and (not by_ycbcr or _within(_ycbcr(r, g, b), bounds, 2))
            and (not by_yiq or _within(_yiq(r, g, b), bounds, 4))
            and (not by_tsl or _within(_tsl(r, g, b), bounds, 0))
        )
    return mask


@kernel
def _is_skin_in_rgb(r: float, g: float, b: float) -> bool:
    spread = max(r, g, b) - min(r, g, b)
    daylight = r > 95 and g > 40 and b > 20 and spread > 15 and abs(r - g) > 15 and r > max(g, b)
    return daylight or (r > 220 and g > 210 and b > 170 and abs(r - g) <= 15 and b < min(r, g))


@kernel
def _tsl(r: float, g: float, b: float) -> tuple[float, float]:
    """Tint, in turns, and saturation. Red is near 0.5, far from where the angle wraps."""
    total = max(r + g + b, 1.0)
    red, green = r / total - 1 / 3, g / total - 1 / 3
    return np.arctan2(red, green) / (2 * np.pi) + 0.25, np.sqrt(1.8 * (red**2 + green**2))


@kernel
def _ycbcr(r: float, g: float, b: float) -> tuple[float, float]:
    return 128 - 0.1687 * r - 0.3313 * g + 0.5 * b, 128 + 0.5 * r - 0.4187 * g - 0.0813 * b


@kernel
def _yiq(r: float, g: float, b: float) -> tuple[float, float]:
    return 0.596 * r - 0.274 * g - 0.322 * b, 0.211 * r - 0.523 * g + 0.312 * b


@kernel
def _within(pair: tuple[float, float], bounds: Floats, row: int) -> bool:
    first = bounds[row, 0] <= pair[0] <= bounds[row, 1]
    return bool(first and bounds[row + 1, 0] <= pair[1] <= bounds[row + 1, 1])


@kernel
def _covered(sums: np.ndarray, windows: Windows, least_share: float) -> Mask:
    keep = np.empty(len(windows), np.bool_)
    height, width = sums.shape[0] - 1, sums.shape[1] - 1
    for i in range(len(windows)):
        x, y = windows[i, X], windows[i, TOP]
        left, right = _cell(x, width), _cell(x + windows[i, W], width)
        top, bottom = _cell(y, height), _cell(y + windows[i, H], height)
        skin = sums[bottom, right] - sums[bottom, left] - sums[top, right] + sums[top, left]
        keep[i] = skin >= least_share * (right - left) * (bottom - top)
    return keep


@kernel
def _cell(px: float, limit: int) -> np.uint32:
    return np.uint32(min(max(int(px / MASK_STEP_PX + 0.5), 0), limit))
