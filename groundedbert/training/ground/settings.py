"""What a grounding run can be told, and how that is combined with its method's defaults."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from groundedbert.checkpoints.config import Alignment, CrossModalConfig
from groundedbert.checkpoints.methods import METHODS, MethodName
from groundedbert.errors import CheckpointError
from groundedbert.training.loop import Schedule

PretrainingTask = Literal["words", "regions", "matching"]
TASKS: tuple[PretrainingTask, ...] = get_args(PretrainingTask)

_RETRIEVAL_SCHEDULE = Schedule(3, 64, 3e-4, weight_decay=0.1)
_TRANSPORT_GRID = 4


@dataclass(frozen=True)
class GroundSettings:
    method: MethodName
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


def settings_for(method: MethodName, encoder: str, paper_sizes: bool = False, **given: Any) -> GroundSettings:
    """A method's defaults, changed by whatever in `given` is not None. It may hold `CrossModalConfig`'s fields."""
    traits, given = METHODS[method], {name: value for name, value in given.items() if value is not None}
    for name in given:
        if (takers := [key for key, other in METHODS.items() if name in other.options]) and method not in takers:
            raise CheckpointError(f"{name.replace('_', '-')} is a setting of {' and '.join(takers)} only.")
    schedule = Schedule(traits.epochs, traits.batch_size, 1e-3, weight_decay=0.1)
    values = {"schedule": _RETRIEVAL_SCHEDULE if given.get("start_from") else schedule, **traits.defaults}
    values |= traits.paper_sizes if paper_sizes else {}
    values |= {"grid": _TRANSPORT_GRID} if given.get("alignment", "whole") != "whole" else {}
    values |= given
    if traits.uses_detector:
        sizes = {name: values.pop(name) for name in CrossModalConfig.model_fields if name in values}
        values = {"cross_modal": CrossModalConfig(**sizes), "tasks": TASKS} | values
    settings = GroundSettings(method, encoder, **values)
    if settings.grid and settings.alignment == "whole":
        raise CheckpointError("A grid needs the alignment best or transport.")
    return settings
