"""A checkpoint's `config.json`, and where the other files of its folder lie."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, field_validator, model_validator

from groundedbert.errors import CheckpointError, NoClassifierError
from groundedbert.paths import shipped_checkpoints
from groundedbert.tasks import Task
from groundedbert.thesis_tasks import ALL_TASKS

FORMAT_VERSION = 1

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
CARD_FILE = "README.md"
ADAPTER_FOLDER = "adapter"
ADAPTER_CONFIG_FILE = "adapter_config.json"
ENCODER_FOLDER = "encoder"
HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_LARGEST_JSON = 16 * 2**20

Scores = dict[str, dict[str, float]]
"""Data set name → metric → value."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def replace(self, **changes: object) -> Self:
        return self.model_validate({**dict(self), **changes})


class HubModel(Record):
    """A model on the Hugging Face hub at one commit."""

    id: str
    revision: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]

    @field_validator("id")
    @classmethod
    def _is_not_a_path(cls, name: str) -> str:
        if not HUB_ID.fullmatch(name):
            raise ValueError("must be a hub id, such as google-bert/bert-base-uncased, not a path on the server")
        return name


class GroundingConfig(Record):
    dim: PositiveInt = 64
    hidden_sizes: tuple[PositiveInt, ...] = (512,)
    layers: PositiveInt = 4
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.3
    image_size: PositiveInt
    """The width of the image encoder's features."""
    image_encoder: HubModel | None = None


class Stage(Record):
    """One training run in a checkpoint's history."""

    command: str
    data: str


class CheckpointConfig(Record):
    format_version: int = FORMAT_VERSION
    task: str | None = None
    """None for a model that is grounded but not yet fine-tuned."""
    labels: tuple[str, ...] = ()
    """In the order of the head's outputs."""
    encoder: HubModel | None = None
    """None when the encoder lies in the checkpoint's own folder."""
    grounding: GroundingConfig | None = None
    adapter: bool = False
    normalize_text: bool = False
    unrelated_is_neutral: bool = False
    temperature: Annotated[float, Field(gt=0)] = 1.0
    training: tuple[Stage, ...] = ()
    scores: Scores = {}

    @model_validator(mode="after")
    def _labels_fit_task(self) -> Self:
        if self.task is not None and self.task not in ALL_TASKS:
            raise ValueError(f"task must be one of {', '.join(ALL_TASKS)}")
        expected = ALL_TASKS[self.task].label_names if self.task else ()
        if sorted(self.labels) != sorted(expected):
            raise ValueError(f"labels must be {list(expected)}, in any order")
        return self

    def require_task(self) -> Task:
        if self.task is None:
            raise NoClassifierError
        return ALL_TASKS[self.task]

    def require_labels(self) -> Task:
        task = self.require_task()
        if not task.labels:
            raise CheckpointError(f"This checkpoint is for {task.title}, which has no verdicts. Use `evaluate` on it.")
        return task

    @classmethod
    def read(cls, folder: Path) -> Self:
        raw = read_json_object(folder / CONFIG_FILE)
        version = raw.get("format_version")
        if not isinstance(version, int):
            raise CheckpointError(f"{folder.name} is not a GroundedBERT checkpoint: its config has no format_version.")
        if version > FORMAT_VERSION:
            raise CheckpointError(
                f"The checkpoint has format version {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade GroundedBERT."
            )
        try:
            return cls.model_validate(raw)
        except ValidationError as error:
            raise CheckpointError(f"{CONFIG_FILE} is not valid: {faults(error)}.") from error

    def write(self, folder: Path) -> None:
        (folder / CONFIG_FILE).write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")


def faults(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip() for fault in error.errors())


def read_json_object(file: Path) -> dict[str, Any]:
    try:
        if file.stat().st_size > _LARGEST_JSON:
            raise ValueError(f"it is larger than {_LARGEST_JSON // 2**20} MB")
        content = json.loads(file.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise CheckpointError(f"Cannot read {file.name}: {cause}. Save the checkpoint again, whole.") from error
    if not isinstance(content, dict):
        raise CheckpointError(f"{file.name} is not a JSON object. Save the checkpoint again.")
    return content


def find_checkpoint(name_or_path: str | Path) -> Path:
    """The folder that a path, or the name of a shipped checkpoint, stands for."""
    shipped = shipped_checkpoints()
    if Path(name_or_path).is_dir():
        return Path(name_or_path).resolve()
    if str(name_or_path) in shipped:
        return shipped[str(name_or_path)]
    raise CheckpointError(f"{name_or_path} is neither a folder nor a shipped checkpoint ({', '.join(shipped)}).")
