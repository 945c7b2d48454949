"""Opening a photo as a camera or a phone saved it: upright, in RGB, and no larger than a model needs."""

import math
import warnings
from pathlib import Path
from typing import IO

import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from groundedbert.errors import InputError

MAX_PIXELS = 64_000_000
_LONGEST_SIDE = 960
# Pillow reads many more, some of them by running other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "GIF", "BMP", "TIFF")
FORMAT_NAMES = "JPEG, PNG, WebP, HEIC, AVIF, GIF, BMP or TIFF"

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def open_photo(source: Path | IO[bytes], name: str) -> Image.Image:
    with open_header(source, name) as image:
        return decode(image, name)


def open_header(source: Path | IO[bytes], name: str) -> Image.Image:
    """Refuses what it can without decoding a pixel."""
    too_many = f"{name} has more than the limit of {MAX_PIXELS // 10**6} megapixels. Send a smaller copy."
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(source, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise InputError(too_many, "too_many_pixels", "images") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name} is damaged, or is not a {FORMAT_NAMES} photo.", "invalid_image", "images") from error
    except Exception as error:
        raise _unreadable(name, error) from error
    if image.width * image.height > MAX_PIXELS:
        raise InputError(too_many, "too_many_pixels", "images")
    return image


def decode(image: Image.Image, name: str) -> Image.Image:
    try:
        scale = _LONGEST_SIDE / max(image.size)  # A JPEG decodes several times faster at a fraction of its size.
        image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
        return as_seen(image)
    except Exception as error:
        raise _unreadable(name, error) from error


def as_seen(image: Image.Image) -> Image.Image:
    """Upright and on white, as a page would show it: the colours under transparent pixels are arbitrary."""
    if image.mode.startswith("I"):  # 16 bits deep, which converting would clip.
        image = image.convert("I").point(lambda value: value / 257).convert("L")
    elif image.mode != "RGBA" and (image.has_transparency_data or image.mode in ("1", "P")):
        image = image.convert("RGBA")
    if (scale := _LONGEST_SIDE / max(image.size)) < 1:
        size = math.ceil(image.width * scale), math.ceil(image.height * scale)
        image = image.reduce(max(1, int(0.5 / scale))).resize(size)  # Whole blocks are averaged far faster.
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


def _unreadable(name: str, error: Exception) -> InputError:
    """Each format's decoder has its own kinds of error."""
    cause = getattr(error, "strerror", None) or str(error).strip()
    return InputError(f"{name} cannot be read, and may be damaged or cut short ({cause}).", "invalid_image", "images")
