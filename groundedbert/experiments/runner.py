"""Runs the cells that have no result yet."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from groundedbert.checkpoints.config import Stage
from groundedbert.data.datasets.captions import read_photos
from groundedbert.evaluation.any_task import evaluate_model
from groundedbert.evaluation.photos import evaluate_photos
from groundedbert.experiments.grid import Cell, Grid, Measurement, Results
from groundedbert.experiments.splits import read_splits
from groundedbert.features.cache import fingerprint
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.tasks.builtin import ALL_TASKS
from groundedbert.training.finetune import TrainingData, finetune
from groundedbert.training.ground.run import ground
from groundedbert.training.ground.settings import settings_for
from groundedbert.training.loop import Schedule
from groundedbert.training.start import FinetuneSettings


@dataclass(frozen=True)
class Runner:
    grid: Grid
    results: Results
    data: Path
    work: Path
    """Where the checkpoints and the progress of unfinished cells are kept."""
    stage: Stage

    def run(self, only: Sequence[str] = ()) -> Iterator[tuple[str, dict[str, float]]]:
        """Gives each cell's name and scores as it finishes. Those that another process is working on are left to it."""
        grid = self.grid
        jobs = [(cell.name, grid.settings(cell), partial(self._fine_tune, cell)) for cell in grid.cells]
        jobs += [(each.name, each.settings, partial(self._measure, each)) for each in grid.measurements]
        self.work.mkdir(parents=True, exist_ok=True)
        for name, settings, measure in jobs:
            if only and not any(fnmatch(name, pattern) for pattern in only):
                continue
            with suppress(Timeout), FileLock(self.work / f"{name}.lock", blocking=False):
                if self.results.get(name, settings) is None:
                    scores = measure()
                    self.results.put(name, settings, scores)
                    yield name, scores

    def _fine_tune(self, cell: Cell) -> dict[str, float]:
        run, variant = cell.run, self.grid.variants[cell.variant]
        train, dev = read_splits(run, self.data)
        settings = FinetuneSettings(
            Schedule(run.epochs, run.batch_size, run.learning_rate, seed=cell.seed, dropout=run.dropout),
            grounding=str(self._module(cell.variant)) if variant.dim else None,
            encoder=None if variant.dim else self.grid.encoder,
            rank=run.rank,
            top_layers=run.top_layers,
            limit=run.limit,
            control=variant.control,
        )
        train_into = partial(finetune, TrainingData(ALL_TASKS[run.task], train), settings, stage=self.stage)
        folder = self._checkpoint(cell.name, self.grid.settings(cell), train_into)
        return evaluate_model(GroundedBERTModel.from_pretrained(folder).freeze(), dev)

    def _measure(self, measurement: Measurement) -> dict[str, float]:
        kind, settings, module = measurement.kind, measurement.settings, self._module(measurement.variant)
        folder, split = (settings["photos"], "test") if kind == "retrieval" else (settings["coco"], "val")
        options = {"captions": settings.get("captions"), "image_encoder": settings["image_encoder"]}
        return evaluate_photos(module, self.data / folder, split, boxes=kind == "boxes", **options)

    def _module(self, key: str) -> Path:
        name, variant = f"module-{self.grid.module_name(key)}", self.grid.variants[key]

        def train_into(folder: Path) -> None:
            given: dict[str, Any] = {"method": "groundedbert"} | self.grid.module_settings(key)
            given["start_from"] = variant.start_from and str(self._module(variant.start_from))
            photos = read_photos(self.data / given.pop("photos"), "train")
            ground(photos, settings_for(**given), folder, self.stage)

        with FileLock(self.work / f"{name}.lock"):
            return self._checkpoint(name, self.grid.module_settings(key), train_into)

    def _checkpoint(self, name: str, settings: object, train_into: Callable[[Path], object]) -> Path:
        folder = self.work / f"{name}-{fingerprint(settings)}"
        if not folder.exists():
            train_into(folder)
        return folder
