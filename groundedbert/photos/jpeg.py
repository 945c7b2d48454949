"""Decoding a JPEG, and telling one that only lacks its end marker from one that is cut short.

Some phones and apps leave the marker out, and some tools add it to a file that has lost its end. Pillow goes by the
marker alone: it refuses the first kind, and fills the rest of the second kind with grey.
"""

import io
import re

from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile

_END = b"\xff\xd9"
# Arbitrary image data, unlike the zeros that a decoder assumes when data runs out. Only its first byte is zero, so that
# it completes no marker. It has each of the eight restart markers, because a decoder may skip data until the next one.
_NOISE = b"".join(bytes([0, *range(254, 0, -1), 0xFF, restart]) for restart in range(0xD0, 0xD8))
_SCAN_HEADER = re.compile(rb"\xff\xda\x00\x08\x01(.).(.)(.)(.)", re.DOTALL)
_GREY = 128
_DISK_BLOCK = 512
_SPARE_ZEROS = 16


class PhotoJpeg(JpegImageFile):
    """Pillow reads the printing resolution as it opens a JPEG, and refuses the file if that EXIF tag is malformed."""

    format = "PHOTO_JPEG"

    def getexif(self) -> Image.Exif:
        exif = super().getexif()
        if ExifTags.Base.XResolution in exif:
            del exif[ExifTags.Base.XResolution]
        return exif


Image.register_open(PhotoJpeg.format, PhotoJpeg, lambda start: start.startswith(b"\xff\xd8\xff"))


def decode_jpeg(content: bytes, least_size: tuple[int, int]) -> Image.Image:
    """At a half, a quarter or an eighth of its size if `least_size` allows, which is several times faster."""
    header = PhotoJpeg(file := io.BytesIO(content))
    start = file.tell()  # The thumbnail in the header has an end marker of its own.
    end = content.find(_END, start)
    data = content[:end] if end >= 0 else _without_filling(content)
    photo = _decode(data, least_size)
    if end >= 0 and not _ends_in_grey(photo):
        return photo
    # A decoder ignores whatever follows whole image data. If noise there changes the photo, data was missing.
    if _lacks_scans(header, data[start:]) or _decode(data + _NOISE, least_size).tobytes() != photo.tobytes():
        raise OSError("its image data ends too early")
    return photo


def _without_filling(content: bytes) -> bytes:
    """A download that stopped early may be filled up with zeros, which would pass for image data.

    Real image data can end in a few zeros too, so only a long run is removed, and not all of it.
    """
    return content.rstrip(b"\0") + bytes(_SPARE_ZEROS) if content.endswith(bytes(_DISK_BLOCK)) else content


def _decode(data: bytes, least_size: tuple[int, int]) -> Image.Image:
    photo = PhotoJpeg(io.BytesIO(data + _END))
    photo.draft(None, least_size)
    photo.load()
    return photo


def _ends_in_grey(photo: Image.Image) -> bool:
    last_pixel = photo.crop((photo.width - 1, photo.height - 1, photo.width, photo.height))
    return all(abs(value - _GREY) <= 1 for value in last_pixel.tobytes())


def _lacks_scans(header: JpegImageFile, data: bytes) -> bool:
    """A progressive JPEG is a series of scans, each of which adds detail, and it may be cut between two of them.

    It is whole if each channel's 63 detail coefficients have been sent down to their lowest bit.
    """
    if not header.info.get("progressive"):
        return False
    missing = {(channel, coefficient) for channel, *_sampling in header.layer for coefficient in range(1, 64)}
    for scan in _SCAN_HEADER.finditer(data):
        channel, first, last, bits = map(ord, scan.groups())
        if bits & 0x0F == 0:
            missing -= {(channel, coefficient) for coefficient in range(first, last + 1)}
    return bool(missing)
