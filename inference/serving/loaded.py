"""The models on offer at one moment, and choosing among them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from groundedbert.errors import InputError
from groundedbert.tasks.builtin import TASKS
from groundedbert.tasks.task import Task
from inference.models import Checkpoint
from inference.serving.model import LiveModel, NotReadyError


@dataclass(frozen=True)
class LoadedModels:
    """It is replaced whole when the registry changes, so requests read it with no lock and no query."""

    by_task: dict[str, dict[str, LiveModel[Any]]] = field(default_factory=dict)
    """Task name → checkpoint name → model. A checkpoint that can answer as two kinds stands under two tasks."""
    defaults: dict[str, LiveModel[Any]] = field(default_factory=dict)
    """By task name."""

    @property
    def all(self) -> list[LiveModel[Any]]:
        return [model for models in self.by_task.values() for model in models.values()]

    @property
    def models(self) -> dict[str, LiveModel[Any]]:
        """Each checkpoint once, as its own kind, by name."""
        return {model.name: model for model in self.all if model.kind.name == model.config.kind}

    @cached_property
    def tasks(self) -> dict[str, Task]:
        """The tasks that classifiers answer: CoLA and MNLI, then those that an admin has added."""
        return TASKS | {
            name: model.config.require_task() for name, model in self.defaults.items() if name == model.config.task
        }

    def offered(self, task: str) -> list[LiveModel[Any]]:
        return list(self.by_task.get(task, {}).values())

    def is_default(self, model: LiveModel[Any]) -> bool:
        return model is self.defaults.get(model.task)

    def choose(self, task: str, name: str | None, *, or_default: bool = False) -> LiveModel[Any]:
        """The named model, or with no name the task's default.

        A page passes `or_default`, because an admin may have withdrawn the model since the page was opened.
        """
        models = self.by_task.get(task, {})
        if name in models:
            return models[name]
        if name is not None and not or_default:
            message = f"That model is not offered for {task}. Choose from: {', '.join(models)}."
            raise InputError(message, "unknown_model", "model")
        if task not in self.defaults:
            raise NotReadyError(f"No model is loaded for {task}. Try again shortly, or ask an admin to offer one.")
        return self.defaults[task]

    def reflects(self, checkpoint: Checkpoint) -> bool:
        """Whether this process has caught up with the registry's entry."""
        model = self.models.get(checkpoint.name)
        if model is None:
            return not checkpoint.enabled
        return checkpoint.enabled and (not checkpoint.is_default or self.is_default(model))
