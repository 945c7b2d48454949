"""The tasks that the site has, and what each asks of its checkpoints. A task exists for as long as it has any."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.errors import CheckpointError
from groundedbert.kinds.classifier.kind import CLASSIFIER
from groundedbert.kinds.kind import Kind
from groundedbert.kinds.table import KINDS, kind_of
from groundedbert.tasks.builtin import ALL_TASKS, TASKS
from groundedbert.tasks.own import check_task_name
from groundedbert.tasks.task import Task
from inference.models import Checkpoint
from inference.storage import checkpoint_files


def kind_for(task: str) -> Kind:
    """The kind of the checkpoints that are registered for a task."""
    return next((kind for kind in KINDS if kind.task == task), CLASSIFIER)


def registered() -> dict[str, Task]:
    """The classifier tasks that have checkpoints, offered or not. A user's own task is read from one of them."""
    found = dict(TASKS)
    for checkpoint in Checkpoint.objects.all():
        if checkpoint.task not in found and not kind_for(checkpoint.task).task:
            with suppress(CheckpointError):  # Its files are missing, so the task's next checkpoint is tried.
                found[checkpoint.task] = checkpoint_files.read_config(checkpoint).require_labels()
    return found


def check_task(name: str) -> str:
    """The task's name as it is stored, in lower case."""
    return kind_for(name.lower()).task or check_task_name(name)


def check_labels(labels: Sequence[str], task_name: str | None) -> None:
    """Refuses at once the labels that cannot be those of a known task. The upload's check does the rest."""
    if not labels:
        return
    task = (ALL_TASKS | registered()).get(task_name or "")
    if task and task.labels and not task.label_order(labels):
        raise CheckpointError(f"The labels must name each of {', '.join(task.label_names)} once, in the model's order.")


def agreed_task(config: CheckpointConfig) -> str:
    """The name of a checked checkpoint's task. Another upload may have founded that task during the check."""
    name = str(kind_of(config).task_of(config))
    if (known := registered().get(name)) and known != config.require_task():
        raise CheckpointError(
            f"Another checkpoint has just been added for {name}, with other fields or labels "
            f"({', '.join(known.label_names)}). Add this one under a new task name."
        )
    return name


def is_dispensable(checkpoint: Checkpoint, along_with: Collection[str] = ()) -> bool:
    """Whether it may be withdrawn or deleted, along with the checkpoints that are named.

    CoLA and MNLI always keep a default. Another task's default may go last, which takes the task off the site.
    """
    if not checkpoint.is_default or not kind_for(checkpoint.task).needs_default:
        return True
    others = Checkpoint.objects.filter(task=checkpoint.task, enabled=True, is_default=False)
    return checkpoint.task not in TASKS and not others.exclude(name__in=along_with).exists()


def check_dispensable(checkpoint: Checkpoint, verb: str, along_with: Collection[str] = ()) -> None:
    if not is_dispensable(checkpoint, along_with):
        others = "" if checkpoint.task in TASKS else f", or withdraw the other checkpoints of {checkpoint.task}"
        raise CheckpointError(
            f"{checkpoint} is the default, so it cannot be {verb}. Make another the default first{others}."
        )
