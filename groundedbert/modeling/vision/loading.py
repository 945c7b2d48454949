"""Finding and loading a photo encoder. Importing this loads no torch."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal

from groundedbert.checkpoints.config import FASTER_RCNN, GroundingConfig, HubModel
from groundedbert.errors import CheckpointError

if TYPE_CHECKING:
    from groundedbert.modeling.vision.encoder import PhotoEncoder

Origin = HubModel | Literal["faster-rcnn"] | None
"""What a checkpoint records of its photo encoder. It is None for a local folder or file."""
Source = HubModel | Literal["faster-rcnn"] | Path


@dataclass(frozen=True)
class _Variant:
    loader: str
    """A class, as `module:name`. It takes the place of the weights, and the most boxes or else the grid's side."""
    finds_boxes: bool
    reads: Callable[[Path | None], bool]
    """Whether it is the one for the weights at a place. None stands for torchvision's own weights."""


def _is_folder(place: Path | None) -> bool:
    return place is not None and place.is_dir()


# The first that fits is used.
_VARIANTS = (
    _Variant("groundedbert.modeling.vision.patches:PatchEncoder", finds_boxes=False, reads=_is_folder),
    _Variant("groundedbert.modeling.vision.detectors:Detr", finds_boxes=True, reads=_is_folder),
    _Variant("groundedbert.modeling.vision.detectors:FasterRcnn", finds_boxes=True, reads=lambda _place: True),
)


def load_photo_encoder(place: Path | None, grid: int, boxes: int) -> PhotoEncoder:
    for variant in _VARIANTS:
        if variant.finds_boxes == bool(boxes) and variant.reads(place):
            return resolve_name(variant.loader)(place, boxes or grid)
    raise CheckpointError("This method needs a vision Transformer. Detectors are for objects and vilbert.")


def locate(name: str) -> tuple[Origin, Path | None]:
    """What a checkpoint records of the encoder that a user has named, and the place of its weights."""
    source = _named(name)
    return None if isinstance(source, Path) else source, place_of(source)


def place_of(source: Source) -> Path | None:
    """The folder or file with the weights, which are fetched from the hub if need be."""
    if isinstance(source, HubModel):
        from groundedbert.checkpoints import (
            hub,
        )  # A server that is asked about no photos does without the hub's client.

        return hub.fetch(source)
    return source if isinstance(source, Path) else None


def source_of(config: GroundingConfig, name: str | None = None) -> Source:
    """The encoder that a module was grounded with. `name` says where it is, if the checkpoint does not."""
    if source := _named(name) if name else config.image_encoder:
        return source
    raise CheckpointError(
        "This checkpoint records no image encoder. If it was grounded with one from a folder or a file, name that. "
        "A control, or a model built on a fully fine-tuned one, cannot score photos."
    )


def photo_encoder_of(config: GroundingConfig, name: str | None = None) -> PhotoEncoder:
    """Loads `source_of(config, name)` in torch."""
    encoder = load_photo_encoder(place_of(source_of(config, name)), config.grid, config.boxes)
    require_width(config, encoder.width)
    return encoder


def require_width(config: GroundingConfig, width: int) -> None:
    if width != config.image_size:
        raise CheckpointError("That image encoder is not the one that this checkpoint was grounded with.")


def _named(name: str) -> Source:
    """`name` is `faster-rcnn`, a folder, a file of weights or a hub id."""
    from groundedbert.checkpoints import hub

    if name == FASTER_RCNN:
        return FASTER_RCNN
    return Path(name).resolve() if Path(name).exists() else hub.pin(name)
