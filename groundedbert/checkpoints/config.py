"""A checkpoint's `config.json`, and where the other files of its folder lie."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, field_validator, model_validator

from groundedbert.checkpoints.methods import METHODS, Method, MethodName
from groundedbert.errors import CheckpointError, NoClassifierError
from groundedbert.paths import shipped_checkpoints
from groundedbert.tasks.builtin import ALL_TASKS
from groundedbert.tasks.own import MOST_LABELS, check_labels, check_task_name, own_task
from groundedbert.tasks.task import Task

FORMAT_VERSION = 3

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
CARD_FILE = "README.md"
ADAPTER_FOLDER = "adapter"
ADAPTER_CONFIG_FILE = "adapter_config.json"
ENCODER_FOLDER = "encoder"
HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_LARGEST_JSON = 16 * 2**20

FASTER_RCNN: Final = "faster-rcnn"
"""torchvision's detector, which does not come from the hub."""

Alignment = Literal["whole", "best", "transport"]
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


class CrossModalConfig(Record):
    text_width: PositiveInt = 128
    photo_width: PositiveInt = 128
    """The attention between words and photo has this width too."""
    heads: PositiveInt = 4
    blocks: Annotated[int, Field(ge=1, le=24)] = 2
    expansion: PositiveInt = 2
    """A feed-forward layer is this many times as wide as its input."""

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.text_width % self.heads or self.photo_width % self.heads:
            raise ValueError("both widths must be multiples of the number of heads")
        return self


class GroundingConfig(Record):
    method: MethodName = "groundedbert"
    dim: PositiveInt = 64
    hidden_sizes: tuple[PositiveInt, ...] = (512,)
    layers: PositiveInt = 4
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.3
    image_size: PositiveInt
    """The width of the image encoder's features."""
    image_encoder: HubModel | Literal["faster-rcnn"] | None = None
    """None if it came from a folder or a file, or if the module is random or has lost the encoder it was trained on."""
    alignment: Alignment = "whole"
    """What a word is scored against: the whole photo, its best region, or those that optimal transport gives it."""
    grid: Annotated[int, Field(ge=0, le=16)] = 0
    """A vision Transformer's patches are pooled into this many regions a side."""
    boxes: Annotated[int, Field(ge=0, le=100)] = 0
    """The most objects that a detector finds in one photo."""
    cross_modal: CrossModalConfig | None = None
    plain_encoder: HubModel | None = None
    """What the encoder was before grounding trained it."""

    @property
    def traits(self) -> Method:
        return METHODS[self.method]

    @property
    def image_encoder_name(self) -> str | None:
        return self.image_encoder.id if isinstance(self.image_encoder, HubModel) else self.image_encoder


class Stage(Record):
    """One training run in a checkpoint's history."""

    command: str
    data: str


class CheckpointConfig(Record):
    format_version: int = FORMAT_VERSION
    kind: str = ""
    """What kind of model it is: a name in `groundedbert.kinds.table`."""
    task: str | None = None
    """None for a model that is grounded but not yet fine-tuned."""
    texts: Literal[1, 2] | None = None
    """For a user's own task, how many texts an input has. None for a built-in task."""
    labels: tuple[str, ...] = ()
    """In the order of the head's outputs."""
    columns: Annotated[tuple[str, ...], Field(max_length=3)] = ()
    """For an own task, what its training file called the text columns, and then the label column."""
    numbered_labels: Annotated[tuple[str, ...], Field(max_length=MOST_LABELS)] = ()
    """For an own task whose training file numbered its labels, what 0, 1, … stood for."""
    encoder: HubModel | None = None
    """None when the encoder lies in the checkpoint's own folder."""
    grounding: GroundingConfig | None = None
    adapter: bool = False
    normalize_text: bool = False
    unrelated_is_neutral: bool = False
    temperature: Annotated[float, Field(gt=0)] = 1.0
    training: tuple[Stage, ...] = ()
    scores: Scores = {}

    @model_validator(mode="before")
    @classmethod
    def _has_kind(cls, raw: dict[str, Any]) -> dict[str, Any]:
        """Formats 1 and 2 do not name the kind. They hold a classifier if they have a task, and else a matcher."""
        return {"kind": "classifier" if raw.get("task") else "matcher"} | raw

    @model_validator(mode="after")
    def _labels_fit_task(self) -> Self:
        if self.task is not None and not self.texts and self.task not in ALL_TASKS:
            raise ValueError(f"task must be one of {', '.join(ALL_TASKS)}, unless texts declares a task of your own")
        if self.texts:
            if self.task is None or self.task in ALL_TASKS or check_task_name(self.task) != self.task:
                raise ValueError("texts needs a task of your own, whose name is in lower case and is not built in")
            if check_labels(self.labels) != self.labels:
                raise ValueError("labels must have single spaces between their words, and none around them")
        expected = self.require_task().label_names if self.task else ()
        if sorted(self.labels) != sorted(expected):
            raise ValueError(f"labels must be {list(expected)}, in any order")
        return self

    @property
    def scores_words(self) -> bool:
        """Whether it can score words against a photo. Full fine-tuning changes the encoder that the module needs."""
        return bool(self.grounding and self.grounding.traits.aligns_words and (self.adapter or not self.task))

    @property
    def scores_photos(self) -> bool:
        """Whether it can score words against a photo, and names an image encoder that can be fetched."""
        return bool(self.scores_words and self.grounding and self.grounding.image_encoder)

    def answering(self, task: Task, labels: Sequence[str] | None = None) -> Self:
        """This config for a classifier of `task`. `labels` is the order of its outputs, if that is not the task's."""
        return self.replace(
            kind="classifier",
            task=task.name,
            texts=len(task.fields) if task.is_own else None,
            labels=labels or task.label_names,
            columns=task.columns,
            numbered_labels=task.numbered_labels,
        )

    def require_task(self) -> Task:
        if self.task is None:
            raise NoClassifierError
        if self.texts:
            return own_task(self.task, self.texts, self.labels, self.columns, self.numbered_labels)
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

    @classmethod
    def read_if_ours(cls, folder: Path) -> Self | None:
        """None for a folder that transformers or PEFT wrote."""
        if (folder / ADAPTER_CONFIG_FILE).is_file() or "format_version" not in read_json_object(folder / CONFIG_FILE):
            return None
        return cls.read(folder)

    def write(self, folder: Path) -> None:
        content = self.replace(format_version=FORMAT_VERSION).model_dump_json(indent=2)
        (folder / CONFIG_FILE).write_text(content + "\n", encoding="utf-8")


def faults(error: ValidationError, most: int | None = None) -> str:
    """What pydantic found wrong, on one line."""
    found = error.errors()[:most]
    return "; ".join(f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip(" .") for fault in found)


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
