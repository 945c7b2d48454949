import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from groundedbert.photos.jpeg import decode_jpeg

END = b"\xff\xd9"
SIZE = (96, 64)
DETAILED = Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8))
KINDS = [{}, {"optimize": True}, {"progressive": True}, {"restart_marker_blocks": 2}]


def saved(image, **options):
    image.save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


@pytest.mark.parametrize("options", KINDS)
@pytest.mark.parametrize("image", [DETAILED, DETAILED.convert("CMYK"), Image.new("L", SIZE, 128)])
@pytest.mark.parametrize("ending", [END, b"", b"\xff", bytes(5000), END + b"a phone's own data \xff\xda"])
def test_whole_image_data_gives_the_same_pixels_whatever_follows_it(options, image, ending):
    content = saved(image, **options)
    assert decode_jpeg(content[:-2] + ending, SIZE).tobytes() == Image.open(io.BytesIO(content)).tobytes()


def test_a_plain_area_that_is_stored_as_zeros_is_not_taken_for_filling():
    content = saved(Image.new("L", (1280, 64), 128), optimize=True)
    assert content.endswith(bytes(100) + END)
    assert decode_jpeg(content[:-2], (1280, 64)).getextrema() == (128, 128)


@given(st.sampled_from(KINDS), st.floats(0.3, 0.98), st.sampled_from([0, 9000]))
def test_a_cut_before_the_last_block_of_pixels_is_refused_even_if_zeros_fill_the_rest(options, share, zeros):
    content = saved(DETAILED, comment=b"stands for a thumbnail " + END, **options)
    with pytest.raises(OSError):  # noqa: PT011
        decode_jpeg(content[: int(share * len(content))] + bytes(zeros), SIZE)


@pytest.mark.parametrize("options", [{}, {"restart_marker_blocks": 2}])
def test_a_cut_is_refused_even_if_a_tool_has_added_the_end_marker(options):
    content = saved(DETAILED, **options)
    with pytest.raises(OSError, match="ends too early"):
        decode_jpeg(content[: len(content) // 2] + END, SIZE)


@pytest.mark.parametrize(
    ("options", "marker"), [({"progressive": True}, rb"\xff\xda"), ({"restart_marker_blocks": 2}, rb"\xff[\xd0-\xd7]")]
)
def test_a_cut_exactly_between_two_parts_is_refused(options, marker):
    content = saved(DETAILED, **options)
    places = [match.start() for match in re.finditer(marker, content)][1:]
    assert len(places) > 8
    for place in places:
        with pytest.raises(OSError, match="ends too early"):
            decode_jpeg(content[:place], SIZE)
