"""What a matcher answers: how well a caption, and each of its words, fits a photo."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Box:
    """A detected object. Its edges are shares of the upright photo's width and height."""

    left: float
    top: float
    right: float
    bottom: float
    label: str
    confidence: float


@dataclass(frozen=True)
class WordMatch:
    text: str
    score: float
    attention: tuple[float, ...] = ()
    """The share of the word's attention that goes to each of the photo's boxes."""


@dataclass(frozen=True)
class PhotoMatch:
    score: float
    """The mean over the caption's tokens, each of which scores a cosine."""
    tokens: tuple[WordMatch, ...]
    boxes: tuple[Box, ...] = ()
    """Empty unless the checkpoint's photo encoder is an object detector."""
