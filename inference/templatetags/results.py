"""Showing labels and scores. A label can be a user's own text, and a task can have a hundred."""

from collections.abc import Sequence
from typing import Any

from django import template

from groundedbert.tasks.builtin import TASKS

register = template.Library()

_MOST_LISTED_LABELS = 8
"""If a task has more labels than this, a page leaves out or folds away those that matter least."""
_TONES = {"unsure", *(label for task in TASKS.values() for label in task.label_names)}


@register.filter
def tone(label: str) -> str:
    """The CSS class that colours a label. Any other label gets none, because it could name an unrelated class."""
    return label if label in _TONES else ""


@register.simple_tag
def verdict_totals(labels: Sequence[str], counts: Sequence[int]) -> list[tuple[str, int]]:
    totals = list(zip(labels, counts, strict=False))
    if len(totals) <= _MOST_LISTED_LABELS:
        return totals
    return sorted(((label, count) for label, count in totals if count), key=lambda total: -total[1])


@register.inclusion_tag("_confusion.html")
def confusion_matrix(labels: Sequence[str], counts: list[list[int]]) -> dict[str, Any]:
    shown = [
        index
        for index, row in enumerate(counts)
        if len(labels) <= _MOST_LISTED_LABELS or any(row) or any(other[index] for other in counts)
    ]
    rows = [(labels[gold], [counts[gold][verdict] for verdict in shown]) for gold in shown]
    return {"rows": rows}


@register.inclusion_tag("pages/_bars.html")
def bars(scores: Sequence[Any]) -> dict[str, Any]:
    """A bar for each label's probability. Of many labels, the likeliest five are shown and the rest are folded away."""
    if len(scores) <= _MOST_LISTED_LABELS:
        return {"shown": scores}
    ranked = sorted(scores, key=lambda bar: -bar.probability)
    return {"shown": ranked[:5], "folded": ranked[5:]}
