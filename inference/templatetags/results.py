from typing import Any

from django import template

from groundedbert.tasks.builtin import TASKS

register = template.Library()


@register.inclusion_tag("_confusion.html")
def confusion_matrix(task: str, counts: list[list[int]]) -> dict[str, Any]:
    labels = TASKS[task].label_names
    return {"labels": labels, "rows": zip(labels, counts, strict=True)}
