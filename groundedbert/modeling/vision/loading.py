"""Finding and loading a photo encoder. Importing this loads no torch."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from groundedbert.checkpoints.config import FASTER_RCNN, GroundingConfig, HubModel
from groundedbert.errors import CheckpointError

if TYPE_CHECKING:
    from groundedbert.modeling.vision.encoder import PhotoEncoder

Source = HubModel | Literal["faster-rcnn"] | Path


def load_photo_encoder(place: Path | None, grid: int, boxes: int) -> PhotoEncoder:
    """An object detector if `boxes` are wanted, and else a vision Transformer. `place` is what `place_of` gives."""
    if boxes:
        from groundedbert.modeling.vision.detectors import Detr, FasterRcnn

        return Detr(place, boxes) if place and place.is_dir() else FasterRcnn(place, boxes)
    if not (place and place.is_dir()):
        raise CheckpointError("This method needs a vision Transformer. Detectors are for objects and vilbert.")
    from groundedbert.modeling.vision.patches import PatchEncoder

    return PatchEncoder(place, grid)


def place_of(source: Source) -> Path | None:
    """The folder or file with the weights, which are fetched if need be. torchvision fetches its own."""
    if isinstance(source, HubModel):
        from groundedbert.checkpoints import hub  # A server that gets no photos never needs the hub's client.

        return hub.fetch(source)
    return source if isinstance(source, Path) else None


def source_of(config: GroundingConfig, name: str | None = None) -> Source:
    """The encoder that a module was grounded with. `name` says where it is, if the checkpoint does not."""
    if source := source_named(name) if name else config.image_encoder:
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


def source_named(name: str) -> Source:
    """`name` is `faster-rcnn`, a folder, a file of weights or a hub id."""
    from groundedbert.checkpoints import hub

    if name == FASTER_RCNN:
        return FASTER_RCNN
    return Path(name).resolve() if Path(name).exists() else hub.pin(name)
