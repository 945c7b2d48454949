"""The ways to train a grounding module, and all that differs between them. docs/grounding.md describes each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

MethodName = Literal["groundedbert", "objects", "vilbert", "vgbert"]
_VISION_TRANSFORMER, _DETECTOR = "facebook/dinov2-small", "facebook/detr-resnet-50"


@dataclass(frozen=True)
class Method:
    title: str
    defaults: Mapping[str, Any]
    """Its values for `GroundSettings`, where the user gives none."""
    paper_sizes: Mapping[str, Any]
    """What `--paper-sizes` changes among the defaults."""
    epochs: int
    batch_size: int
    options: tuple[str, ...]
    """The settings that this method takes and some other does not."""
    uses_detector: bool = False
    """Whether it sees a photo as detected objects, which a cross-modal Transformer joins with the words."""
    aligns_words: bool = True
    """Whether words and photos come to share one space, in which each word has a score against a photo.

    If they do not, only the cross-modal Transformer can score a caption, and only as a whole.
    """
    aligns_sentence: bool = False
    """Whether [CLS] is trained against the photo too."""
    predicts_classes: bool = False
    """Whether a masked region's target is the detector's class distribution, and not the region's features."""
    trains_encoder: bool = False


_SIZES = ("text_width", "photo_width", "heads", "blocks", "expansion")
_OBJECT_OPTIONS = ("boxes", "tasks", "masked_copies", *_SIZES)
_OBJECT_DEFAULTS = {"image_encoder": _DETECTOR, "alignment": "best", "boxes": 16, "masked_copies": 2}
_VILBERT_SIZES = {"boxes": 36, **dict(zip(_SIZES, (768, 1024, 8, 6, 4), strict=True))}

METHODS: dict[MethodName, Method] = {
    "groundedbert": Method(
        "GroundedBERT",
        defaults={"image_encoder": _VISION_TRANSFORMER},
        paper_sizes={"hidden_sizes": (2048, 512)},
        epochs=12,
        batch_size=256,
        options=("alignment", "grid"),
        aligns_sentence=True,
    ),
    "objects": Method(
        "ObjectGroundedBERT",
        defaults=_OBJECT_DEFAULTS,
        paper_sizes={"hidden_sizes": (2048, 512), **_VILBERT_SIZES},
        epochs=6,
        batch_size=128,
        options=_OBJECT_OPTIONS,
        uses_detector=True,
    ),
    "vilbert": Method(
        "ViLBERT",
        defaults={"dim": 128, "hidden_sizes": (), **_OBJECT_DEFAULTS},
        paper_sizes={"dim": 768, **_VILBERT_SIZES},
        epochs=8,
        batch_size=64,
        options=("start_from", *_OBJECT_OPTIONS),
        uses_detector=True,
        aligns_words=False,
        predicts_classes=True,
    ),
    "vgbert": Method(
        "VG-BERT",
        defaults={"image_encoder": _VISION_TRANSFORMER, "dim": 256, "hidden_sizes": (), "layers": 1}
        | {"alignment": "best", "grid": 8, "trained_layers": 8},
        paper_sizes={"dim": 768, "grid": 14},
        epochs=3,
        batch_size=128,
        options=("grid", "trained_layers"),
        trains_encoder=True,
    ),
}
