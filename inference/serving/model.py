"""One offered checkpoint, loaded as one kind of model."""

import logging
import threading
import time
from collections.abc import Sequence
from typing import Any, Generic, TypeVar, cast

from django.db import connections

from groundedbert.checkpoints.config import CheckpointConfig, HubModel
from groundedbert.engines.batching import Batched
from groundedbert.engines.capacity import Capacity
from groundedbert.engines.scheduler import Scheduler
from groundedbert.errors import UnavailableError
from groundedbert.kinds.kind import Kind, Pipeline
from inference.models import Checkpoint
from inference.serving import metrics
from inference.serving.on_demand import BeginStep, LoadAttempt, State, Status
from inference.storage import checkpoint_files

logger = logging.getLogger(__name__)

P = TypeVar("P", bound=Pipeline)

_WAIT_SECONDS = 45
_IDLE_SECONDS = 15 * 60


class NotReadyError(UnavailableError):
    """No model can answer yet."""

    code = "not_ready"


class LiveModel(Generic[P]):
    """A text model is loaded before it is offered. One that takes photos is loaded on demand, and unloaded when idle.

    It must be part of no reference cycle, so that its memory is freed as soon as it is no longer offered.
    """

    def __init__(self, checkpoint: Checkpoint, config: CheckpointConfig, kind: Kind, queue: Capacity) -> None:
        self.name, self.folder, self.config, self.kind = checkpoint.name, checkpoint.folder, config, kind
        self.task = str(kind.task_of(config))
        # Photos are limited by their own queue in the server's front, so they must not take the room of text.
        self._checkpoint, self._queue = checkpoint, None if kind.takes_photos else queue
        self._attempt: LoadAttempt | None = None
        self._lock = threading.Lock()
        self._pipeline: P | None = None
        self._schedulers: list[Scheduler[Any, Any]] = []

    @property
    def title(self) -> str:
        return self.name if self.config.grounding else f"{self.name} (not grounded)"

    @property
    def pipeline(self) -> P:
        if (pipeline := self._pipeline) is None:
            raise NotReadyError(f"The model for {self.task} is not loaded. Try again shortly.")
        return pipeline

    @property
    def is_loaded(self) -> bool:
        return self._pipeline is not None

    @property
    def backend(self) -> dict[str, str]:
        engine = self.pipeline.engines[0]
        return {"engine": engine.name, "device": engine.device, "precision": engine.precision}

    @property
    def last_used(self) -> float:
        return max((scheduler.last_used for scheduler in self._schedulers), default=0.0)

    def load(self) -> None:
        schedulers: list[Scheduler[Any, Any]] = []

        def make_scheduler(batched: Batched[Any, Any], examples: Sequence[Any]) -> Scheduler[Any, Any]:
            schedulers.append(Scheduler(batched, examples, self._queue, metrics.BATCH_SIZE.labels(self.name).observe))
            return schedulers[-1]

        pipeline = self.kind.load(checkpoint_files.fetch_compiled(self._checkpoint, self.kind))
        pipeline.warm(make_scheduler)
        with self._lock:
            self._schedulers, self._pipeline, self._attempt = schedulers, cast(P, pipeline), None
        logger.info("Loaded %s for %s (%s).", self.name, self.task, ", ".join(self.backend.values()))

    def start_loading(self) -> Status:
        """Starts loading in the background, unless the model is loaded or loading, or has only just failed to."""
        with self._lock:
            if self.is_loaded:
                return Status(State.READY, "The image encoder is ready.")
            if self._attempt is None or self._attempt.may_be_replaced:
                self._attempt = LoadAttempt(self.name, self._fetch_and_load)
            return self._attempt.status

    def wait_for_pipeline(self) -> P:
        """`pipeline`, for a model that is loaded on demand. It waits a while for the model, and then refuses."""
        if self.start_loading().state is not State.FAILED and (attempt := self._attempt):
            attempt.ended.wait(_WAIT_SECONDS)
        if (status := self.start_loading()).state is not State.READY:
            raise NotReadyError(f"{status.message} Try again shortly.")
        return self.pipeline

    def unload_if_idle(self) -> None:
        with self._lock:
            if self.kind.takes_photos and time.monotonic() - self.last_used > _IDLE_SECONDS:
                self._schedulers, self._pipeline = [], None

    def _fetch_and_load(self, begin_step: BeginStep) -> None:
        from groundedbert.checkpoints import hub  # A server that judges only text does without the hub's client.

        try:
            networks = self.kind.networks(checkpoint_files.fetch(self._checkpoint))
            for published in (network.source for network in networks if isinstance(network.source, HubModel)):
                begin_step(State.FETCHING, published.id)
                hub.fetch(published)
            begin_step(State.LOADING, self.name)
            self.load()
        finally:
            connections.close_all()  # Replicas take turns at exporting through a lock in the database.
