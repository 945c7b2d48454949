"""What the helper processes run. Each function imports what it needs, because the server imports this file too."""

from __future__ import annotations

import base64
import io
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from groundedbert.checkpoints.config import HubModel
from groundedbert.errors import InputError
from groundedbert.kinds.matcher.results import PhotoMatch
from groundedbert.photos.decoding import decode, fitted, open_header

if TYPE_CHECKING:
    from groundedbert.kinds.matcher.matcher import Matcher

_DECODED_AT_ONCE = 2
_LARGE_PIXELS = 64_000_000  # Photos above this are decoded one at a time, to bound the memory.
_PREVIEW_SIDE = 640
_NICENESS = 15  # Below the engine's lanes for bulk text too, but not so low that a busy server starves photos.


def yield_to_text() -> None:
    """For this thread, and those that it starts."""
    os.nice(_NICENESS)


def decode_all(files: Sequence[tuple[str, bytes]]) -> list[Image.Image]:
    """Every header is checked first, and at full priority, so that a refusal is quick on a busy server too."""
    indices = range(len(files))
    headers = [_blaming(index, partial(open_header, io.BytesIO(files[index][1]), files[index][0])) for index in indices]

    def decode_one(index: int) -> Image.Image:
        with headers[index] as image:
            small = _blaming(index, partial(decode, image, files[index][0]))
            image.close()  # Leaving the block does not free its pixels.
            return small

    has_large = any(image.width * image.height > _LARGE_PIXELS for image in headers)
    with ThreadPoolExecutor(1 if has_large else _DECODED_AT_ONCE, initializer=yield_to_text) as pool:
        return list(pool.map(decode_one, indices))


def _blaming(index: int, step: Callable[[], Image.Image]) -> Image.Image:
    try:
        return step()
    except InputError as error:
        error.index = index
        raise


def previews(photos: Sequence[Image.Image]) -> list[str]:
    """As data URLs. Browsers cannot show HEIC or TIFF, and there is no stored copy to link to."""
    urls = []
    for photo in photos:
        photo.resize(fitted(photo.size, _PREVIEW_SIDE)).save(file := io.BytesIO(), "JPEG", quality=85)
        urls.append(f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}")
    return urls


def fetch(image_encoder: HubModel) -> None:
    from groundedbert.checkpoints import hub

    hub.fetch(image_encoder)


@cache
def _matcher(folder: Path) -> Matcher:
    from groundedbert.kinds.matcher.matcher import Matcher

    return Matcher.load(folder)


def match(folder: Path, caption: str, photos: Sequence[Image.Image]) -> list[PhotoMatch]:
    return _matcher(folder).match(caption, photos)
