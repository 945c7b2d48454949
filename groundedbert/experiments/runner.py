"""Runs the cells that have no result yet."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from groundedbert.config import Stage
from groundedbert.data.captions import read_photos
from groundedbert.evaluation.any_task import evaluate_model
from groundedbert.evaluation.retrieval import evaluate_retrieval
from groundedbert.experiments.grid import Cell, Grid, Results, retrieval_name
from groundedbert.experiments.splits import read_splits
from groundedbert.modeling.model import GroundedBERT
from groundedbert.thesis_tasks import ALL_TASKS
from groundedbert.training.finetune import TrainingData, finetune
from groundedbert.training.ground import GroundSettings, ground
from groundedbert.training.loop import Schedule, fingerprint
from groundedbert.training.start import FinetuneSettings


@dataclass(frozen=True)
class Runner:
    grid: Grid
    results: Results
    data: Path
    work: Path
    """Where the checkpoints and the progress of unfinished cells are kept."""
    stage: Stage

    def run(self) -> Iterator[tuple[str, dict[str, float]]]:
        """Gives each cell's name and scores as it finishes. Those that another process is working on are left to it."""
        grid = self.grid
        jobs = [(cell.name, grid.settings(cell), partial(self._fine_tune, cell)) for cell in grid.cells]
        jobs += [(retrieval_name(dim), grid.module_settings(dim), partial(self._retrieve, dim)) for dim in grid.dims]
        self.work.mkdir(parents=True, exist_ok=True)
        for name, settings, measure in jobs:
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
            grounding=str(self._module(variant.dim)) if variant.dim else None,
            encoder=None if variant.dim else self.grid.encoder,
            rank=run.rank,
            top_layers=run.top_layers,
            limit=run.limit,
            control=variant.control,
        )
        train_into = partial(finetune, TrainingData(ALL_TASKS[run.task], train), settings, stage=self.stage)
        folder = self._checkpoint(cell.name, self.grid.settings(cell), train_into)
        return evaluate_model(GroundedBERT.from_pretrained(folder).freeze(), dev)

    def _retrieve(self, dim: int) -> dict[str, float]:
        return evaluate_retrieval(self._module(dim), self.data / self.grid.photos, "test", self.grid.image_encoder)

    def _module(self, dim: int) -> Path:
        def train_into(folder: Path) -> None:
            settings = GroundSettings(self.grid.encoder, self.grid.image_encoder, dim)
            ground(read_photos(self.data / self.grid.photos, "train"), settings, folder, self.stage)

        with FileLock(self.work / f"module-{dim}.lock"):
            return self._checkpoint(f"module-{dim}", self.grid.module_settings(dim), train_into)

    def _checkpoint(self, name: str, settings: object, train_into: Callable[[Path], object]) -> Path:
        folder = self.work / f"{name}-{fingerprint(settings)}"
        if not folder.exists():
            train_into(folder)
        return folder
