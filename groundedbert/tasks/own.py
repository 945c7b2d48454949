"""A task that a user brings: one text or a pair, with labels of their own."""

from collections.abc import Iterable

from groundedbert.tasks.task import Field, Label, Task

MOST_LABELS = 100
_FIELDS = Field("text"), Field("text_pair")


def own_task(name: str, texts: int, labels: Iterable[str]) -> Task:
    """The labels are sorted, so that two checkpoints have equal tasks whatever the order of their outputs."""
    subject = "this text" if texts == 1 else "this pair of texts"
    return Task(
        name=name,
        title=name,
        question=f"Which {name} label fits {subject}?",
        fields=_FIELDS[:texts],
        labels=tuple(map(Label, sorted(labels))),
        metric="accuracy",
    )
