import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from detector.images import NotAnImage, UnreadableImage, read_bgr

BGR = np.zeros((16, 32, 3), np.uint8)
BGR[:8, :16], BGR[8:, 16:] = (255, 128, 0), (10, 60, 200)
GREY = cv2.cvtColor(BGR, cv2.COLOR_BGR2GRAY) * np.uint8(2)
GREY_AS_BGR = np.dstack([GREY] * 3)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(1, BGR), (2, BGR[:, ::-1]), (6, np.rot90(BGR)), (8, np.rot90(BGR, -1))],
    ids=["upright", "mirrored", "left", "right"],
)
def test_exif_orientation_is_applied(tmp_path, suffix, orientation, stored):
    exif, path = Image.Exif(), tmp_path / f"a.{suffix}"
    exif[0x0112] = orientation
    quality = {"jpg": {"quality": 100, "subsampling": 0}, "webp": {"lossless": True}}.get(
        suffix, {}
    )
    Image.fromarray(stored[..., ::-1]).save(path, exif=exif, **quality)
    np.testing.assert_allclose(read_bgr(path), BGR, atol=3)


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (GREY, GREY_AS_BGR),
        (GREY.astype(np.uint16) * 257, GREY_AS_BGR),
        (GREY.astype(np.uint16) * 16, GREY_AS_BGR),
        (BGR.astype(np.uint16) * 257, BGR),
        (cv2.cvtColor(BGR, cv2.COLOR_BGR2BGRA), BGR),
    ],
    ids=["grey", "grey16", "grey12", "colour16", "alpha"],
)
def test_every_depth_comes_out_as_8_bit_colour(tmp_path, suffix, stored, shown):
    cv2.imwrite(tmp_path / f"a.{suffix}", stored)
    np.testing.assert_array_equal(read_bgr(tmp_path / f"a.{suffix}"), shown)


def test_what_is_transparent_is_not_seen(tmp_path):
    cv2.imwrite(tmp_path / "a.png", np.dstack([BGR, np.zeros_like(GREY)]))
    assert (read_bgr(tmp_path / "a.png") == 255).all()


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, side):
    png = bytearray(cv2.imencode(".png", BGR)[1])
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    with pytest.raises(UnreadableImage, match="larger than 120 megapixels"):
        read_bgr(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_truncated_picture_is_damaged(tmp_path, suffix):
    noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    whole = cv2.imencode(suffix, noise)[1].tobytes()
    (tmp_path / "a").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(UnreadableImage, match="damaged"):
        read_bgr(tmp_path / "a")


def test_text_is_not_a_picture(tmp_path):
    (tmp_path / "a.jpg").write_text("%!PS-Adobe-3.0 EPSF-3.0")
    with pytest.raises(NotAnImage):
        read_bgr(tmp_path / "a.jpg")
