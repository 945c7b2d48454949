"""Any task's labelled data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from groundedbert.data.datasets.examples import read_examples
from groundedbert.data.datasets.squad import read_questions
from groundedbert.data.tables.sources import USUAL, Layout
from groundedbert.errors import DataError
from groundedbert.tasks.task import Output, Task

Labelled = Sequence[Any]
"""`Question`s for a task that is answered with a span, and `Example`s for any other."""


def read_labelled(source: str | Path, task: Task, layout: Layout = USUAL) -> Labelled:
    if task.output is not Output.SPAN:
        return read_examples(source, task, layout)
    if layout != USUAL:
        raise DataError(f"{task.title} is read in its own format, which has no columns or labels to name.")
    return read_questions(source, task)
