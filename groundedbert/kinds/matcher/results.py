"""How well a caption fits a photo. Apart from `matcher`, so that a server can hold these without torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Box:
    """Its edges are shares of the upright photo's width and height."""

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
    """Its share for each of the photo's boxes."""


@dataclass(frozen=True)
class PhotoMatch:
    score: float
    """The mean over the caption's tokens, each of which scores a cosine."""
    tokens: tuple[WordMatch, ...]
    boxes: tuple[Box, ...] = ()
    """Only from an object-level checkpoint."""
