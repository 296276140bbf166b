"""Reads picture files as a viewer would show them."""

import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from detector.errors import FacesieveError

MAX_PIXELS = 120_000_000  # above a phone's 108-megapixel mode
# Named one by one, because Pillow hands some other formats to outside programs.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "JPEG2000", "AVIF")


class UnreadableImage(FacesieveError):
    """A picture that is missing, damaged or too large."""


class NotAnImage(UnreadableImage):
    """A file in none of the picture formats."""


def read_bgr(path: Path) -> NDArray[np.uint8]:
    """The picture upright, as height x width x 3. An error gives the cause, without the path."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            ImageOps.exif_transpose(image, in_place=True)
            pixels = bytearray(_as_rgb(image).tobytes("raw", "BGR"))
            return np.frombuffer(pixels, np.uint8).reshape(image.height, image.width, 3)
    except Image.DecompressionBombError:
        raise UnreadableImage(f"larger than {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise NotAnImage(f"not a picture in a known format ({', '.join(FORMATS)})") from None
    except (OSError, SyntaxError, ValueError) as error:  # Pillow's words for a damaged file
        raise UnreadableImage(getattr(error, "strerror", None) or f"damaged: {error}") from None


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F" and np.asarray(image).max() <= 1:
        image = image.point(lambda level: level * 255)
    if image.mode.startswith("I"):
        # Deep sensors fill 10 to 16 of the bits, and Pillow would clip all of them to white.
        grey = np.asarray(image).clip(min=0)
        image = Image.fromarray((grey >> max(int(grey.max()).bit_length() - 8, 0)).astype(np.uint8))
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
