"""A grid declares tasks, variants of the model and seeds in a TOML file. Each combination of them is a cell."""

import json
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, model_validator

from groundedbert.checkpoints.config import Alignment, Record, faults, read_json_object
from groundedbert.checkpoints.methods import METHODS, MethodName
from groundedbert.data.files import DataFile
from groundedbert.errors import DataError
from groundedbert.tasks.builtin import ALL_TASKS
from groundedbert.training.ground.settings import PretrainingTask

Name = Annotated[str, Field(pattern=r"^[\w-]+$")]


class Variant(Record):
    title: str
    dim: PositiveInt | None = None
    """The size of the visual embedding. None means the plain encoder, which has none."""
    control: bool = False
    method: MethodName | None = None
    image_encoder: str | None = None
    alignment: Alignment | None = None
    tasks: Annotated[tuple[PretrainingTask, ...], Field(min_length=1)] | None = None
    start_from: Name | None = None
    """The variant that this one fine-tunes for retrieval."""
    coco_captions: PositiveInt | None = None
    """Retrieval on COCO is scored on only this many of each photo's captions."""

    @property
    def grounding(self) -> dict[str, Any]:
        """The settings that this variant passes to `ground`, apart from `dim`."""
        options = {"method", "image_encoder", "alignment", "tasks", "start_from"}
        return self.model_dump(mode="json", include=options, exclude_none=True)

    @property
    def uses_detector(self) -> bool:
        return bool(self.method and METHODS[self.method].uses_detector)


class Run(Record):
    """Every variant with every seed, on one task. Paths are relative to the data folder."""

    task: str
    train: str
    dev: str
    variants: tuple[Name, ...]
    seeds: tuple[int, ...] = (0,)
    epochs: PositiveInt = 3
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 5e-4
    rank: PositiveInt = 16
    top_layers: PositiveInt | None = None
    dropout: bool = True
    limit: PositiveInt | None = None
    dev_limit: PositiveInt | None = None
    articles: str | None = None
    """A SQuAD file that says which article each question is about. Every fifth article is then kept for scoring."""
    note: str = ""


@dataclass(frozen=True)
class Cell:
    run: Run
    variant: str
    seed: int

    @property
    def name(self) -> str:
        return f"{self.run.task}-{self.variant}-{self.seed}"


@dataclass(frozen=True)
class Measurement:
    """One test of a variant's grounding module on photos."""

    kind: Literal["retrieval", "coco", "boxes"]
    variant: str
    name: str
    settings: dict[str, Any]


class Grid(Record):
    encoder: str
    image_encoder: str = "facebook/dinov2-small"
    detector: str = "facebook/detr-resnet-50"
    photos: str
    coco: str | None = None
    """A folder in COCO's layout, whose val split tests the modules on photos of another kind."""
    variants: dict[Name, Variant]
    runs: tuple[Run, ...]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for run in self.runs:
            if run.task not in ALL_TASKS:
                raise ValueError(f"the task {run.task} is not one of {', '.join(ALL_TASKS)}")
            if unknown := set(run.variants) - self.variants.keys():
                raise ValueError(f"the variant {unknown.pop()} is not declared")
        for name, variant in self.variants.items():
            if variant.grounding and not variant.dim:
                raise ValueError(f"the variant {name} needs a dim")
            if variant.start_from and variant.start_from not in list(self.variants)[: list(self.variants).index(name)]:
                raise ValueError(f"the variant {variant.start_from} is not declared before {name}")
        names = [cell.name for cell in self.cells]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the cell {repeated[0]} is declared twice")
        return self

    @property
    def cells(self) -> list[Cell]:
        return [Cell(run, variant, seed) for run in self.runs for seed in run.seeds for variant in run.variants]

    @property
    def measurements(self) -> list[Measurement]:
        found: dict[str, Measurement] = {}
        for key, variant in sorted(self.variants.items(), key=lambda item: item[1].control):
            for kind in ("retrieval", "coco", "boxes") if variant.dim else ():
                if kind == "retrieval" or (self.coco and (kind == "coco" or variant.uses_detector)):
                    name, settings = f"{kind}-{self.module_name(key)}", self.module_settings(key)
                    settings |= {"coco": self.coco} if kind != "retrieval" else {}
                    settings |= {"captions": variant.coco_captions} if kind == "coco" and variant.coco_captions else {}
                    found.setdefault(name, Measurement(kind, key, name, settings))
        return list(found.values())

    def module_name(self, key: str) -> str:
        """Variants that differ only in being a control share a module."""
        return key if self.variants[key].grounding else str(self.variants[key].dim)

    def module_settings(self, key: str) -> dict[str, Any]:
        variant = self.variants[key]
        image_encoder = self.detector if variant.uses_detector else self.image_encoder
        settings = {"encoder": self.encoder, "image_encoder": image_encoder, "photos": self.photos, "dim": variant.dim}
        start = {"start_from": self.module_settings(variant.start_from)} if variant.start_from else {}
        return settings | variant.grounding | start

    def settings(self, cell: Cell) -> dict[str, object]:
        """All that a cell's result depends on. A result with other settings does not count."""
        variant = self.variants[cell.variant]
        start = self.module_settings(cell.variant) if variant.dim else {"encoder": self.encoder}
        run = cell.run.model_dump(exclude={"variants", "seeds", "note"}, exclude_none=True)
        return start | run | {"control": variant.control, "seed": cell.seed}

    @classmethod
    def read(cls, file: Path) -> Self:
        try:
            return cls.model_validate(tomllib.loads(DataFile.at(file).read_text()))
        except tomllib.TOMLDecodeError as error:
            raise DataError(f"{file.name} is not TOML: {error}.") from error
        except ValidationError as error:
            raise DataError(f"{file.name} is not a valid grid: {faults(error)}.") from error


@dataclass(frozen=True)
class Results:
    """The scores of finished cells. Each has its own file, so that several processes can work side by side."""

    folder: Path

    def get(self, name: str, settings: dict[str, object]) -> dict[str, float] | None:
        file = self.folder / f"{name}.json"
        stored = read_json_object(file) if file.exists() else {}
        return stored["scores"] if stored.get("settings") == settings else None

    def put(self, name: str, settings: dict[str, object], scores: dict[str, float]) -> None:
        self.folder.mkdir(exist_ok=True)
        partial = self.folder / f"{name}.partial"
        partial.write_text(json.dumps({"scores": scores, "settings": settings}, indent=2) + "\n", encoding="utf-8")
        partial.replace(partial.with_suffix(".json"))
