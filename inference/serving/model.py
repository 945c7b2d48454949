"""One offered checkpoint, loaded as one kind of model."""

import logging
from collections.abc import Sequence
from typing import Any, Generic, TypeVar, cast

from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.engines.batching import Batched
from groundedbert.engines.capacity import Capacity
from groundedbert.engines.scheduler import Scheduler
from groundedbert.errors import UnavailableError
from groundedbert.kinds.kind import Kind, Pipeline
from inference.models import Checkpoint
from inference.serving import metrics
from inference.storage import checkpoint_files

logger = logging.getLogger(__name__)

P = TypeVar("P", bound=Pipeline)


class NotReadyError(UnavailableError):
    """No model can answer yet."""

    code = "not_ready"


class LiveModel(Generic[P]):
    def __init__(self, checkpoint: Checkpoint, config: CheckpointConfig, kind: Kind, queue: Capacity) -> None:
        self.name, self.folder, self.config, self.kind = checkpoint.name, checkpoint.folder, config, kind
        self.task = str(kind.task_of(config))
        self._checkpoint, self._queue = checkpoint, queue
        self._pipeline: P | None = None
        self._schedulers: list[Scheduler[Any, Any]] = []

    @property
    def title(self) -> str:
        return self.name if self.config.grounding else f"{self.name} (not grounded)"

    @property
    def pipeline(self) -> P:
        if self._pipeline is None:
            raise NotReadyError(f"The model for {self.task} is not loaded. Try again shortly.")
        return self._pipeline

    @property
    def is_loaded(self) -> bool:
        return self._pipeline is not None

    @property
    def last_used(self) -> float:
        return max((scheduler.last_used for scheduler in self._schedulers), default=0.0)

    def load(self) -> None:
        pipeline = self.kind.load(checkpoint_files.fetch_compiled(self._checkpoint, self.kind))
        pipeline.warm(self._make_scheduler)
        self._pipeline, engine = cast(P, pipeline), pipeline.engines[0]
        logger.info("Loaded %s (%s, %s, %s).", self.name, engine.name, engine.device, engine.precision)

    def _make_scheduler(self, batched: Batched[Any, Any], examples: Sequence[Any]) -> Scheduler[Any, Any]:
        self._schedulers.append(Scheduler(batched, examples, self._queue, metrics.BATCH_SIZE.labels(self.name).observe))
        return self._schedulers[-1]
