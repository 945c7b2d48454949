"""Which task an uploaded classifier answers, and which label each output stands for, going by their names."""

import re
from collections.abc import Sequence

from groundedbert.errors import CheckpointError
from groundedbert.kinds.kind import Upload
from groundedbert.tasks.builtin import ALL_TASKS
from groundedbert.tasks.own import check_labels, check_task_name, own_task
from groundedbert.tasks.task import Task, label_key

_SHORTEST_ABBREVIATION = 3


def choose_task(upload: Upload, names: Sequence[str]) -> Task:
    """The built-in or registered task that the upload names, or else a new one. `names` are the model's own labels."""
    texts = upload.config and len(upload.config.require_task().fields)
    if upload.pair and texts == 1:
        raise CheckpointError("The checkpoint was trained on single texts. Add it without the pair option.")
    texts = 2 if upload.pair else texts
    task = next((task for task in (*ALL_TASKS.values(), *upload.site_tasks) if task.name == upload.task), None)
    if task is None:
        return own_task(check_task_name(upload.task), texts or 1, check_labels(_stated_labels(upload, names)))
    if not task.labels:
        raise CheckpointError(f"{task.title} is not answered with a label, so it cannot be served. Use `evaluate`.")
    if texts and texts != len(task.fields):
        reads = "a pair of texts" if texts == 2 else "one text"
        raise CheckpointError(f"The model reads {reads}, but {task.name} does not. {other_task_advice(names)}")
    if len(names) != len(task.labels):
        raise CheckpointError(
            f"The model has {len(names)} classes, but {task.name} has {len(task.labels)} "
            f"({', '.join(task.label_names)}). {other_task_advice(names)}"
        )
    return task


def labels_by_name(task: Task, upload: Upload, names: Sequence[str]) -> tuple[str, ...]:
    """The task's label for each output. This is for a task with no probe set, where the names are all the evidence."""
    stated = _stated_labels(upload, names)
    labels = task.label_order(stated)
    if labels is None:
        raise CheckpointError(
            f"The labels {','.join(stated)} are not those of {task.name} ({', '.join(task.label_names)}). "
            f"{other_task_advice(names)} If they do mean the same, give the name that {task.name} has for each "
            f"of {','.join(names)}, in that order, with the labels option."
        )
    return labels


def other_task_advice(names: Sequence[str]) -> str:
    """What to do with a model that has these labels, and does not fit the task that it was sent for."""
    fitting = " or ".join(task.name for task in ALL_TASKS.values() if task.label_order(names))
    choice = fitting or "the task that it was trained for"
    naming = ", and name its labels with the labels option" if _are_placeholders(names) else ""
    return f"Add it for {choice}, or under a new task name of your own{naming}."


def _stated_labels(upload: Upload, names: Sequence[str]) -> tuple[str, ...]:
    """The admin's labels, or else the model's. The admin may rename an output, but not give it another's name."""
    is_unnamed = _are_placeholders(names) and not upload.config
    if not upload.labels and is_unnamed:
        raise CheckpointError(
            f"The model does not say what its {len(names)} outputs mean: it calls them {names[0]}, {names[1]} and so "
            "on. Name them with the labels option, in the order of the outputs."
        )
    labels = tuple(upload.labels or names)
    if len(labels) != len(names):
        raise CheckpointError(f"The model has {len(names)} classes, so it needs that many labels, not {len(labels)}.")
    for label, name in zip(labels, names, strict=True):
        if not is_unnamed and (meant := _meant_by(label, names)) and name not in meant:
            raise CheckpointError(
                f"The labels contradict the model: they would show its {name} as {label}. "
                f"Give them in the order of its outputs, which is {','.join(names)}, or give none."
            )
    return labels


def _are_placeholders(names: Sequence[str]) -> bool:
    """Whether they only number the outputs, as transformers' LABEL_0 and LABEL_1 do."""
    return all(re.fullmatch(rf"(label|class)\d+|{index}", label_key(name)) for index, name in enumerate(names))


def _meant_by(label: str, names: Sequence[str]) -> list[str]:
    """The names that equal the label, or else those that abbreviate it or that it abbreviates (NEG and negative)."""
    key, keys = label_key(label), {name: label_key(name) for name in names}
    return [name for name, other in keys.items() if other == key] or [
        name
        for name, other in keys.items()
        if min(len(key), len(other)) >= _SHORTEST_ABBREVIATION and (key.startswith(other) or other.startswith(key))
    ]
