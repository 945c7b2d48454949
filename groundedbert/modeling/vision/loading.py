"""From a name to a photo encoder."""

from pathlib import Path
from typing import Literal

from groundedbert.checkpoints import hub
from groundedbert.checkpoints.config import FASTER_RCNN, GroundingConfig, HubModel
from groundedbert.errors import CheckpointError
from groundedbert.modeling.vision.encoder import PhotoEncoder
from groundedbert.modeling.vision.patches import PatchEncoder

Origin = HubModel | Literal["faster-rcnn"] | None


def locate(source: str) -> tuple[Origin, Path | None]:
    """What a checkpoint records of a hub id, a folder, `faster-rcnn` or a file of its weights; and where it lies."""
    if source == FASTER_RCNN:
        return FASTER_RCNN, None
    return (None, Path(source)) if Path(source).is_file() else hub.locate(source)


def load_photo_encoder(place: Path | None, grid: int, boxes: int) -> PhotoEncoder:
    is_folder = place is not None and place.is_dir()
    if not boxes:
        if place is None or not is_folder:
            raise CheckpointError("This method needs a vision Transformer. Detectors are for objects and vilbert.")
        return PatchEncoder(place, grid)

    from groundedbert.modeling.vision.detectors import Detr, FasterRcnn  # They take seconds to import.

    return Detr(place, boxes) if place and is_folder else FasterRcnn(place, boxes)


def photo_encoder_of(config: GroundingConfig, source: str | None = None) -> PhotoEncoder:
    """The one that a module was grounded with. `source` says where it is, if the checkpoint does not."""
    if source:
        place = locate(source)[1]
    elif config.image_encoder:
        place = hub.fetch(config.image_encoder) if isinstance(config.image_encoder, HubModel) else None
    else:
        raise CheckpointError(
            "This checkpoint records no image encoder. If it was grounded with one from a folder or a file, name that. "
            "A control, or a model built on a fully fine-tuned one, cannot score photos."
        )
    encoder = load_photo_encoder(place, config.grid, config.boxes)
    if encoder.width != config.image_size:
        raise CheckpointError("That image encoder is not the one that this checkpoint was grounded with.")
    return encoder
