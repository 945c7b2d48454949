import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from groundedbert.errors import InputError
from groundedbert.photos.decoding import MAX_PIXELS, decode, open_photo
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


def exif_of(*entries):
    """From each tag's number, type, count and four bytes, so that it can hold what Pillow would not write."""
    packed = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + packed + bytes(4)


TURNED = (ExifTags.Base.Orientation, 3, 1, b"\x06")
OTHER_TAGS = st.tuples(
    st.sampled_from([0x010F, 0x011A, 0x011B, 0x0128, 0x0132, 0x8769, 0x8825]),
    st.integers(0, 13),
    st.integers(0, 4),
    st.sampled_from([b"72", b"\0", b"\x03", b"\x08"]),
)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["JPEG", "PNG", "WEBP"]), st.lists(OTHER_TAGS, max_size=3))
@example("JPEG", [(ExifTags.Base.XResolution, 2, 3, b"72")])
@example("JPEG", [(ExifTags.Base.XResolution, 5, 1, b"\xff\xff")])  # Its value lies past the end.
def test_a_photo_is_upright_whatever_its_other_exif_tags_hold(kind, others):
    sideways = UPRIGHT.transpose(Image.Transpose.ROTATE_90)
    assert_looks_like(opened(saved(sideways, kind, exif=exif_of(TURNED, *others))), UPRIGHT)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("exif", [b"Exif\0\0not a TIFF", exif_of(TURNED)[:19], exif_of((0x0112, 3, 1, b"\x09"))])
def test_a_photo_with_no_usable_orientation_is_read_as_it_is_stored(kind, exif):
    assert_looks_like(opened(saved(UPRIGHT, kind, exif=exif)), UPRIGHT)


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


@pytest.mark.parametrize(("mode", "kind"), [("L", "JPEG"), ("1", "PNG")])
def test_the_largest_photo_that_a_phone_takes_is_read(mode, kind):
    large = Image.new(mode, (16_384, 12_288))
    large.paste(255, (0, 0, 8192, 12_288))
    photo = opened(saved(large, kind))
    assert (photo.size, photo.getpixel((470, 719)), photo.getpixel((490, 0))) == ((960, 720), (255,) * 3, (0,) * 3)


def test_pillows_avif_decoder_is_allowed_as_many_pixels_as_the_others():
    # It takes half of Pillow's limit. Encoding an AVIF that large would take too long here.
    assert Image.MAX_IMAGE_PIXELS // 2 >= MAX_PIXELS


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "L"])
def test_a_photo_that_is_shrunk_in_tiles_has_no_seams(mode):
    large = Image.radial_gradient("L").resize((3901, 1303), Image.Resampling.BILINEAR).convert(mode)
    expected = np.asarray(large.convert("RGB").resize((960, 321)), int)
    assert np.abs(np.asarray(decode(large, "it")) - expected).max() <= 2


@pytest.mark.parametrize(("size", "small"), [((800, 1), (800, 1)), ((60_000, 1), (960, 1)), ((2, 60_000), (1, 960))])
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_thin_strip_keeps_a_pixel(size, small, kind):
    assert_looks_like(opened(saved(Image.new("RGB", size, "teal"), kind)), Image.new("RGB", small, "teal"))


def test_fifty_megapixels_are_read_small_and_upright():
    exif, large = (
        Image.Exif(),
        UPRIGHT.transpose(Image.Transpose.ROTATE_90).resize((5800, 8700), Image.Resampling.NEAREST),
    )
    exif[ExifTags.Base.Orientation] = 6
    assert_looks_like(opened(saved(large, "JPEG", exif=exif)), UPRIGHT.resize((960, 640), Image.Resampling.NEAREST))


@pytest.mark.parametrize("side", [14_500, 25_000, 100_000])
def test_too_many_pixels_are_refused_by_the_header_alone(side):
    content, header = saved(UPRIGHT, "PNG"), b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    with pytest.raises(InputError, match="limit of 210 megapixels"):
        opened(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


@pytest.mark.parametrize("content", [b"", b"%!PS-Adobe-3.0 EPSF-3.0", b"<svg/>", saved(UPRIGHT, "JPEG")[:-200]])
def test_what_is_not_a_whole_photo_is_refused(content):
    with pytest.raises(InputError, match=r"^it .*damaged"):
        opened(content)


@pytest.mark.parametrize(("kind", "marker_bytes"), [("JPEG", 2), ("PNG", 12), ("GIF", 1)])
def test_a_missing_end_marker_changes_nothing_in_a_file_or_an_image_that_the_caller_opened(kind, marker_bytes):
    content = saved(UPRIGHT, kind)
    assert opened(content[:-marker_bytes]) == opened(content)
    assert decode(Image.open(io.BytesIO(content[:-marker_bytes])), "it") == opened(content)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "GIF", "BMP", "TIFF"])
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_photo_that_is_cut_short_is_refused_in_every_format(kind, share):
    content = saved(Image.effect_mandelbrot((192, 128), (-2, -1, 1, 1), 50).convert("RGB"), kind)
    with pytest.raises(InputError, match=r"^it .*damaged"):
        opened(content[: int(share * len(content))])


FILES = [saved(UPRIGHT, kind) for kind in ("JPEG", "PNG", "WEBP", "HEIF", "GIF", "TIFF")]


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(FILES), st.integers(0, 400), st.binary(max_size=6))
def test_damage_anywhere_gives_a_photo_or_a_refusal(content, at, damage):
    try:
        outcome = opened(content[:at] + damage + content[at + 4 :]).mode
    except InputError as error:
        outcome = error.code
    assert outcome in ("RGB", "invalid_image", "too_many_pixels")
