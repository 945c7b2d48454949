"""The models that this process has in memory, kept in step with the registry by a background thread."""

import ctypes
import gc
import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.conf import settings

from groundedbert.allowance import Allowance
from groundedbert.batcher import Batcher
from groundedbert.errors import GroundedBERTError, InputError, UnavailableError
from groundedbert.explanation import Explanation, explain
from groundedbert.predictor import Prediction, Predictor
from groundedbert.tasks import Task
from inference import metrics, storage
from inference.faults import Outages
from inference.models import Checkpoint

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_IDLE_SECONDS = 2
_RETRY_SECONDS = 30
_TIDY_SECONDS = 30


class NotReadyError(UnavailableError):
    """No model can answer yet."""

    code = "not_ready"


@dataclass(frozen=True)
class LiveModel:
    name: str
    folder: Path
    predictor: Predictor
    batcher: Batcher

    @property
    def title(self) -> str:
        return self.name if self.predictor.config.grounding else f"{self.name} (not grounded)"

    def explain(self, texts: Sequence[Any], verdict: Prediction) -> Explanation:
        return explain(self.predictor, self.batcher.judge, texts, verdict)


@dataclass(frozen=True)
class Lineup:
    """What is on offer at one moment. It is replaced whole, so requests read it with no lock and no query."""

    models: dict[str, LiveModel] = field(default_factory=dict)
    defaults: dict[str, LiveModel] = field(default_factory=dict)

    def offered(self, task: Task) -> list[LiveModel]:
        return [model for model in self.models.values() if model.predictor.task is task]

    def reflects(self, checkpoint: Checkpoint) -> bool:
        """Whether this process has caught up with the registry's entry."""
        model = self.models.get(checkpoint.name)
        if model is None:
            return not checkpoint.enabled
        return checkpoint.enabled and checkpoint.is_default == (model is self.defaults.get(checkpoint.task))

    def report(self) -> None:
        metrics.MODEL.clear()
        for name, model in self.models.items():
            task, engine = model.predictor.task.name, model.predictor.engine
            is_default = str(model is self.defaults.get(task)).lower()
            metrics.MODEL.labels(name, task, is_default, engine.name, engine.device, engine.precision).set(1)

    def choose(self, task: Task, name: str | None) -> LiveModel:
        if name is None:
            if task.name not in self.defaults:
                raise NotReadyError(f"The model for {task.name} is not loaded. Try again shortly.")
            return self.defaults[task.name]
        model = self.models.get(name)
        if model is None or model.predictor.task is not task:
            names = ", ".join(offer.name for offer in self.offered(task))
            raise InputError(
                f"That model is not offered for {task.name}. Choose from: {names}.", "unknown_model", "model"
            )
        return model


class LiveModels:
    def __init__(self) -> None:
        self.lineup = Lineup()
        self.first_load = threading.Event()
        self._failed_at: dict[Path, float] = {}
        self._rested: dict[Path, float] = {}
        self._next_tidy = 0.0
        # The front bounds requests by their bytes. This counts real tokens, which an explanation multiplies.
        self._queue = Allowance(settings.QUEUE_TOKENS)
        metrics.watch_queue("engine", self._queue)

    def start(self) -> None:
        threading.Thread(target=self._follow_registry, name="loader", daemon=True).start()

    def refresh(self) -> None:
        """Loads and warms what is newly enabled. Only then do requests switch to it, and is the rest let go."""
        enabled = list(Checkpoint.objects.filter(enabled=True))
        before = self.lineup
        models, defaults = {}, dict(before.defaults)
        for checkpoint in enabled:
            kept = before.models.get(checkpoint.name)
            model = kept if kept and kept.folder == checkpoint.folder else self._load(checkpoint)
            if model:
                models[model.name] = model
                if checkpoint.is_default:
                    defaults[checkpoint.task] = model
        # If a new default fails to load, the old one goes on answering.
        self.lineup = Lineup(models | {model.name: model for model in defaults.values()}, defaults)
        if self.lineup != before:
            self.lineup.report()

    def _load(self, checkpoint: Checkpoint) -> LiveModel | None:
        if time.monotonic() < self._failed_at.get(checkpoint.folder, -_RETRY_SECONDS) + _RETRY_SECONDS:
            return None
        try:
            predictor = Predictor.load(storage.fetch_compiled(checkpoint)).warm()
            batcher = Batcher(predictor, self._queue, metrics.BATCH_SIZE.labels(checkpoint.name).observe)
        except Exception as error:  # One bad model must not stop the others from being served.
            logger.error("Cannot load %s: %s", checkpoint, error, exc_info=not isinstance(error, GroundedBERTError))
            self._failed_at[checkpoint.folder] = time.monotonic()
            return None
        engine = predictor.engine
        logger.info("Loaded %s (%s, %s, %s).", checkpoint, engine.name, engine.device, engine.precision)
        return LiveModel(checkpoint.name, checkpoint.folder, predictor, batcher)

    def _follow_registry(self) -> None:
        outages = Outages("Following the registry")
        while True:
            with outages.survived():  # The loaded models go on answering.
                self._rest_idle_models()
                self.refresh()
            self.first_load.set()
            time.sleep(_POLL_SECONDS)

    def _rest_idle_models(self) -> None:
        """Once after each spell of work, after each change of models, and now and then if work never pauses."""
        now, rested = time.monotonic(), {}
        if now > self._next_tidy:
            self._next_tidy, self._rested = now + _TIDY_SECONDS, {}
        for model in self.lineup.models.values():
            used, before = model.batcher.last_used, self._rested.get(model.folder)
            rested[model.folder] = used if before is None or now - used > _IDLE_SECONDS else before
            if rested[model.folder] != before:
                model.predictor.engine.rest()
        if rested != self._rested:
            _return_free_memory(collect=rested.keys() != self._rested.keys())
        self._rested = rested


def _return_free_memory(collect: bool) -> None:
    """glibc keeps what has been freed, unless it is asked to give it back."""
    if collect:
        gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


live_models = LiveModels()
