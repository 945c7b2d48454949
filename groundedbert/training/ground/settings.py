"""What a grounding run can be told, and each method's defaults."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from groundedbert.checkpoints.config import Alignment, CrossModalConfig, Method
from groundedbert.errors import CheckpointError
from groundedbert.training.loop import Schedule

PretrainingTask = Literal["words", "regions", "matching"]
TASKS: tuple[PretrainingTask, ...] = get_args(PretrainingTask)

_VISION, _DETECTOR = "facebook/dinov2-small", "facebook/detr-resnet-50"
_TRANSPORT_GRID = 4


@dataclass(frozen=True)
class GroundSettings:
    method: Method
    encoder: str
    image_encoder: str
    schedule: Schedule
    dim: int = 64
    hidden_sizes: tuple[int, ...] = (512,)
    layers: int = 4
    alignment: Alignment = "whole"
    grid: int = 0
    boxes: int = 0
    cross_modal: CrossModalConfig | None = None
    tasks: tuple[PretrainingTask, ...] = ()
    masked_copies: int = 0
    """The encoder is frozen, so each masking of the captions is encoded once and cached."""
    trained_layers: int = 0
    start_from: str | None = None
    """A pre-trained ViLBERT, to be fine-tuned for retrieval."""


_OBJECT_LEVEL: dict[str, Any] = {
    "image_encoder": _DETECTOR,
    "alignment": "best",
    "boxes": 16,
    "cross_modal": CrossModalConfig(),
    "tasks": TASKS,
    "masked_copies": 2,
}
_DEFAULTS: dict[Method, dict[str, Any]] = {
    "groundedbert": {"image_encoder": _VISION, "schedule": Schedule(12, 256, 1e-3, weight_decay=0.1)},
    "objects": _OBJECT_LEVEL | {"schedule": Schedule(6, 128, 1e-3, weight_decay=0.1)},
    "vilbert": _OBJECT_LEVEL | {"schedule": Schedule(8, 64, 1e-3, weight_decay=0.1), "dim": 128, "hidden_sizes": ()},
    "vgbert": {"image_encoder": _VISION, "schedule": Schedule(3, 128, 1e-3, weight_decay=0.1)}
    | {"dim": 256, "hidden_sizes": (), "layers": 1, "alignment": "best", "grid": 8, "trained_layers": 8},
}
_RETRIEVAL_SCHEDULE = Schedule(3, 64, 3e-4, weight_decay=0.1)
_VILBERT_SIZES = CrossModalConfig(text_width=768, photo_width=1024, heads=8, blocks=6, expansion=4)
_PAPER_SIZES: dict[Method, dict[str, Any]] = {
    "groundedbert": {"hidden_sizes": (2048, 512)},
    "objects": {"hidden_sizes": (2048, 512), "boxes": 36, "cross_modal": _VILBERT_SIZES},
    "vilbert": {"dim": 768, "boxes": 36, "cross_modal": _VILBERT_SIZES},
    "vgbert": {"dim": 768, "grid": 14},
}
_ONLY_FOR: dict[str, tuple[Method, ...]] = {
    "alignment": ("groundedbert",),
    "grid": ("groundedbert", "vgbert"),
    "trained_layers": ("vgbert",),
    "start_from": ("vilbert",),
    **dict.fromkeys(("boxes", "tasks", "masked_copies", *CrossModalConfig.model_fields), ("objects", "vilbert")),
}


def settings_for(method: Method, encoder: str, paper_sizes: bool = False, **given: Any) -> GroundSettings:
    """A method's defaults, with whatever in `given` is not None. It may hold `CrossModalConfig`'s fields too."""
    given = {name: value for name, value in given.items() if value is not None}
    for name in given:
        if method not in _ONLY_FOR.get(name, (method,)):
            raise CheckpointError(f"{name.replace('_', '-')} is a setting of {' and '.join(_ONLY_FOR[name])} only.")
    sizes = {name: given.pop(name) for name in CrossModalConfig.model_fields if name in given}
    defaults = _DEFAULTS[method] | (_PAPER_SIZES[method] if paper_sizes else {})
    if given.get("start_from"):
        defaults["schedule"] = _RETRIEVAL_SCHEDULE
    if given.get("alignment", "whole") != "whole":
        defaults["grid"] = _TRANSPORT_GRID
    settings = GroundSettings(method, encoder, **defaults | given)
    if settings.grid and settings.alignment == "whole":
        raise CheckpointError("A grid needs the alignment best or transport.")
    return replace(settings, cross_modal=settings.cross_modal.replace(**sizes)) if settings.cross_modal else settings
