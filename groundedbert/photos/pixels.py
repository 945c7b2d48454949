"""Turning decoded photos into the numbers that a photo encoder reads."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def as_pixels(photos: Sequence[Image.Image], side: int) -> NDArray[np.float32]:
    """[photos, 3, side, side], from 0 to 1.

    Photos are squashed to a square, not cropped, because a caption may name something at the edge.
    """
    squares = np.stack([np.asarray(photo.resize((side, side), Image.Resampling.BICUBIC)) for photo in photos])
    return np.divide(squares.transpose(0, 3, 1, 2), 255, dtype=np.float32, order="C")
