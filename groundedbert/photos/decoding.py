"""Opening a photo as a camera or a phone saved it: upright, in RGB, and no larger than a model needs."""

import math
import warnings
from itertools import product
from pathlib import Path
from typing import IO

import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from groundedbert.errors import InputError
from groundedbert.photos.jpeg import PhotoJpeg, decode_jpeg

# The largest photos of phones sold as "200 megapixels" are 16,384 by 12,288, which is a little more.
MAX_PIXELS = 210_000_000
_LONGEST_SIDE = 960
_TILE_SIDE = 256
# Pillow reads many more, some of them by running other programs.
_FORMATS = (PhotoJpeg.format, "PNG", "WEBP", "HEIF", "AVIF", "GIF", "BMP", "TIFF")
FORMAT_NAMES = "JPEG, PNG, WebP, HEIC, AVIF, GIF, BMP or TIFF"

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# Pillow's own limit is lower than ours, and can only be set for the whole process. Its AVIF decoder allows half of it.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, 2 * MAX_PIXELS)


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
        image.close()
        raise InputError(too_many, "too_many_pixels", "images")
    return image


def decode(image: Image.Image, name: str) -> Image.Image:
    """A small copy, upright and on white as a page would show it. `image` may be loaded already, or only opened."""
    try:
        if isinstance(image, JpegImageFile) and image.tile and image.fp and image.tell() == 0:
            image.fp.seek(0)
            image = decode_jpeg(image.fp.read(), fitted(image.size, _LONGEST_SIDE))
        image.load()
        small = _shrunk(image)
    except Exception as error:
        raise _unreadable(name, error) from error
    # The colours under transparent pixels are arbitrary.
    photo = Image.alpha_composite(Image.new("RGBA", small.size, "white"), small).convert("RGB")
    photo.getexif()[ExifTags.Base.Orientation] = _orientation(image)
    return ImageOps.exif_transpose(photo)


def fitted(size: tuple[int, int], longest_side: int) -> tuple[int, int]:
    """`size` scaled down to that longest side. It is rounded up, so that even a thin strip keeps one pixel."""
    longest = max(*size, longest_side)
    return math.ceil(size[0] * longest_side / longest), math.ceil(size[1] * longest_side / longest)


def _shrunk(image: Image.Image) -> Image.Image:
    """In RGBA. It is converted tile by tile, because a converted copy of the whole could take most of a gigabyte.

    Averaging blocks of pixels is far faster than resampling, so it does all the shrinking but the last step.
    """
    width, height = fitted(image.size, _LONGEST_SIDE)
    across, down = max(1, image.width // (2 * width)), max(1, image.height // (2 * height))
    reduced = Image.new("RGBA", (math.ceil(image.width / across), math.ceil(image.height / down)))
    for x, y in product(range(0, reduced.width, _TILE_SIDE), range(0, reduced.height, _TILE_SIDE)):
        right, bottom = min((x + _TILE_SIDE) * across, image.width), min((y + _TILE_SIDE) * down, image.height)
        tile = _in_rgb(image.crop((x * across, y * down, right, bottom)))
        reduced.paste(tile.reduce((across, down)), (x, y))
    return reduced.resize((width, height))


def _in_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16 bits deep, which converting would clip.
        return image.convert("I").point(lambda value: value / 257).convert("RGB")
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def _orientation(image: Image.Image) -> int:
    """No other EXIF tag is read, because cameras and editors often write malformed ones."""
    try:
        return int(image.getexif()[ExifTags.Base.Orientation])
    except Exception:  # Browsers too show the photo as it is stored when they cannot read its orientation.
        return 1


def _unreadable(name: str, error: Exception) -> InputError:
    """Each format's decoder has its own kinds of error."""
    cause = getattr(error, "strerror", None) or str(error).strip()
    return InputError(f"{name} cannot be read, and may be damaged or cut short ({cause}).", "invalid_image", "images")
