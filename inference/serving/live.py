"""The models that this process has in memory, kept in step with the registry by a background thread."""

import ctypes
import gc
import logging
import threading
import time
from pathlib import Path
from typing import Any

from django.conf import settings

from groundedbert.engines.capacity import Capacity
from groundedbert.errors import GroundedBERTError
from groundedbert.kinds.table import KINDS
from groundedbert.tasks.builtin import TASKS
from inference.models import Checkpoint
from inference.serving import metrics
from inference.serving.loaded import LoadedModels
from inference.serving.model import LiveModel
from inference.storage import checkpoint_files
from inference.storage.faults import Outages

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_IDLE_SECONDS = 2
_RETRY_SECONDS = 30
_TIDY_SECONDS = 30


class LiveModels:
    def __init__(self) -> None:
        self.loaded = LoadedModels()
        self.first_load = threading.Event()
        self._failed_at: dict[Path, float] = {}
        self._rested: dict[tuple[Path, str], float] = {}
        self._reported: set[tuple[str, ...]] = set()
        self._next_tidy = 0.0
        # The server's front limits requests by their bytes. This limits their tokens, which an explanation multiplies.
        self._queue = Capacity(settings.QUEUE_TOKENS)
        metrics.watch_queue("engine", self._queue)

    def start(self) -> None:
        threading.Thread(target=self._follow_registry, name="loader", daemon=True).start()

    def refresh(self) -> None:
        """Loads the checkpoints that are newly enabled, switches requests over, and only then frees the rest."""
        enabled, before = list(Checkpoint.objects.filter(enabled=True)), self.loaded
        by_task: dict[str, dict[str, LiveModel[Any]]] = {}
        defaults = {}
        for checkpoint in sorted(enabled, key=lambda each: (not each.is_default, each.task not in TASKS)):
            kept = [model for model in before.all if model.folder == checkpoint.folder]
            models = kept or self._load(checkpoint)
            if checkpoint.is_default and not models and checkpoint.task in before.defaults:
                # A new default has failed to load, so the old one goes on answering.
                models = [model for model in before.all if model.folder == before.defaults[checkpoint.task].folder]
            for model in models:
                by_task.setdefault(model.task, {})[model.name] = model
                if checkpoint.is_default and model.task == checkpoint.task:
                    defaults[model.task] = model
        # A task for which the registry names no default is answered by the first model that can, in the order above.
        stand_ins = {task: next(iter(models.values())) for task, models in by_task.items()}
        named = {checkpoint.task for checkpoint in enabled if checkpoint.is_default}
        self.loaded = LoadedModels(by_task, defaults | {task: stand_ins[task] for task in stand_ins.keys() - named})
        for model in self.loaded.all:
            model.unload_if_idle()
        self._report()

    def _load(self, checkpoint: Checkpoint) -> list[LiveModel[Any]]:
        """The checkpoint as each kind that it can answer as, or nothing if it fails to load."""
        if time.monotonic() < self._failed_at.get(checkpoint.folder, -_RETRY_SECONDS) + _RETRY_SECONDS:
            return []
        try:
            config = checkpoint_files.read_config(checkpoint)
            models: list[LiveModel[Any]] = [
                LiveModel(checkpoint, config, kind, self._queue) for kind in KINDS if kind.task_of(config)
            ]
            for model in models:
                if not model.kind.takes_photos:
                    model.load()
        except Exception as error:  # One bad model must not stop the others from being served.
            logger.error("Cannot load %s: %s", checkpoint, error, exc_info=not isinstance(error, GroundedBERTError))
            self._failed_at[checkpoint.folder] = time.monotonic()
            return []
        return models

    def _report(self) -> None:
        rows: set[tuple[str, ...]] = {
            (model.name, model.task, str(self.loaded.is_default(model)).lower(), *model.backend.values())
            for model in self.loaded.all
            if model.is_loaded
        }
        if rows != self._reported:
            metrics.MODEL.clear()
            for row in rows:
                metrics.MODEL.labels(*row).set(1)
        self._reported = rows

    def _follow_registry(self) -> None:
        outages = Outages("Following the registry")
        while True:
            with outages.survived():  # The loaded models go on answering.
                self._rest_idle_models()
                self.refresh()
            self.first_load.set()
            time.sleep(_POLL_SECONDS)

    def _rest_idle_models(self) -> None:
        """Frees the engines' working memory: after a spell of work, after a change of models, and every 30 seconds."""
        now, rested = time.monotonic(), {}
        if now > self._next_tidy:
            self._next_tidy, self._rested = now + _TIDY_SECONDS, {}
        for model in filter(lambda model: model.is_loaded, self.loaded.all):
            key = model.folder, model.task
            used, before = model.last_used, self._rested.get(key)
            rested[key] = used if before is None or now - used > _IDLE_SECONDS else before
            if rested[key] != before:
                for engine in model.pipeline.engines:
                    engine.rest()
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
