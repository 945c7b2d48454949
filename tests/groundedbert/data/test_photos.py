import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from groundedbert.data.photos import open_photo
from groundedbert.errors import InputError
from tests import scenes

UPRIGHT = scenes.paint(["dog", "car", "train", "soup"]).resize((96, 64), Image.Resampling.NEAREST)


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def opened(content):
    return open_photo(io.BytesIO(content), "it")


def assert_looks_like(photo, expected):
    assert (photo.mode, photo.size) == ("RGB", expected.size)
    assert np.abs(np.asarray(photo, float) - np.asarray(expected.convert("RGB"))).mean() < 8


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"])
def test_a_photo_from_a_phone_held_sideways_is_upright(kind):
    exif, sideways = Image.Exif(), UPRIGHT.transpose(Image.Transpose.ROTATE_90)
    exif[ExifTags.Base.Orientation] = 6
    assert_looks_like(opened(saved(sideways, kind, exif=exif.tobytes())), UPRIGHT)


@pytest.mark.parametrize(
    ("mode", "kind"), [("CMYK", "JPEG"), ("P", "GIF"), ("RGB", "BMP"), ("L", "JPEG"), ("LA", "PNG")]
)
def test_other_colour_modes_look_the_same(mode, kind):
    assert_looks_like(opened(saved(UPRIGHT.convert(mode), kind)), UPRIGHT.convert(mode))


def test_sixteen_bits_are_scaled_and_not_clipped():
    grey = UPRIGHT.convert("L")
    assert_looks_like(opened(saved(Image.fromarray(np.asarray(grey, np.uint16) * 257), "PNG")), grey)


def test_transparent_pixels_are_white_whatever_lies_under_them():
    photo = UPRIGHT.convert("RGBA")
    photo.paste((0, 90, 0, 0), (0, 32, 48, 64))
    assert_looks_like(opened(saved(photo, "PNG")), UPRIGHT)


def test_fifty_megapixels_are_read_small_and_upright():
    exif, large = (
        Image.Exif(),
        UPRIGHT.transpose(Image.Transpose.ROTATE_90).resize((5800, 8700), Image.Resampling.NEAREST),
    )
    exif[ExifTags.Base.Orientation] = 6
    assert_looks_like(opened(saved(large, "JPEG", exif=exif)), UPRIGHT.resize((960, 640), Image.Resampling.NEAREST))


@pytest.mark.parametrize("side", [8001, 11_000, 100_000])
def test_too_many_pixels_are_refused_by_the_header_alone(side):
    content, header = saved(UPRIGHT, "PNG"), b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    with pytest.raises(InputError, match="limit of 64 megapixels"):
        opened(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


@pytest.mark.parametrize("content", [b"", b"%!PS-Adobe-3.0 EPSF-3.0", b"<svg/>", saved(UPRIGHT, "JPEG")[:-200]])
def test_what_is_not_a_whole_photo_is_refused(content):
    with pytest.raises(InputError, match=r"^it .*damaged"):
        opened(content)


FILES = [saved(UPRIGHT, kind) for kind in ("JPEG", "PNG", "WEBP", "HEIF", "GIF", "TIFF")]


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(FILES), st.integers(0, 400), st.binary(max_size=6))
def test_damage_anywhere_gives_a_photo_or_a_refusal(content, at, damage):
    try:
        outcome = opened(content[:at] + damage + content[at + 4 :]).mode
    except InputError as error:
        outcome = error.code
    assert outcome in ("RGB", "invalid_image", "too_many_pixels")
