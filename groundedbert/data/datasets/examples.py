"""Labelled examples from a task's table."""

import math
import re
from dataclasses import dataclass

from groundedbert.data.tables.sources import USUAL, Layout, Source, TaskTable, read_inputs
from groundedbert.data.tables.table import Row
from groundedbert.errors import DataError, InputError
from groundedbert.tasks.task import Output, Task, Texts, name_key
from groundedbert.text.checks import check_text

_LABEL_COLUMNS = ("gold_label", "label", "labels", "gold", "acceptability", "class")
_NO_CONSENSUS = ("-", "-1")
_YES_OR_NO = {"true": 0, "yes": 0, "false": 1, "no": 1}
_ONE_OR_ZERO = {"1": 0, "0": 1}
_WHOLE_NUMBER = re.compile(r"^(-?\d+)[.,]0+$")  # pandas writes 2.0 for 2 in a column that has a gap.


@dataclass(frozen=True, slots=True)
class Example:
    texts: Texts
    target: tuple[float, ...]
    """A probability for each of the task's labels: 0 or 1 from people, anything from a teacher model. Or one score."""

    @property
    def label(self) -> int:
        return self.target.index(max(self.target))


def one_hot(task: Task, label: str) -> tuple[float, ...]:
    return tuple(float(name == label) for name in task.label_names)


def label_column_names(inputs: TaskTable) -> tuple[str, ...]:
    return tuple(inputs.layout.columns[len(inputs.text_columns) :]) or (*inputs.task.label_columns, *_LABEL_COLUMNS)


def parse_label(cell: str, inputs: TaskTable) -> str | None:
    """The task's name for a gold label, or None where NLI's annotators did not agree on one."""
    cell, task, order = _WHOLE_NUMBER.sub(r"\1", cell.strip()), inputs.task, inputs.layout.labels
    if cell in _NO_CONSENSUS and len(task.labels) > 2:
        return None
    if name := task.find_label({str(number): name for number, name in enumerate(order)}.get(cell, cell)):
        return name
    binary = _YES_OR_NO | _ONE_OR_ZERO if task.first_label_is_one else _YES_OR_NO
    if len(task.labels) == 2 and cell.lower() in binary:
        return task.label_names[binary[cell.lower()]]
    if cell.isdecimal() and not order:
        example = ",".join(task.label_names)
        raise DataError(
            f"The label is {cell[:40]}, and data sets number them differently. "
            f"Give their order with the labels option, as in {example}."
        )
    raise DataError(f"The label {cell[:40]!r} is not one of {', '.join(task.label_names)}.")


def read_examples(source: Source, task: Task, layout: Layout = USUAL, negations: bool = False) -> list[Example]:
    """With no label column, a column of probabilities for each label gives soft targets.

    With `negations`, a label such as not_entailment gives a target that ties between all the others.
    """
    inputs = read_inputs(source, task, layout)
    table, names = inputs.table, label_column_names(inputs)
    soft = [index for name in task.label_names if (index := table.find([name])) is not None]
    is_soft = soft and len(soft) == len(task.labels) and table.find(names) is None
    label_column = None if is_soft else table.require(names)
    examples = []
    for row in table.rows():
        try:
            if row.error:
                raise DataError(row.error)
            if label_column is None:
                target = _probabilities(row, soft)
            elif task.output is Output.SCORE:
                target = (_score(row.cells[label_column]),)
            elif negations and (denied := _denied(row.cells[label_column], task)):
                target = tuple((name != denied) / (len(task.labels) - 1) for name in task.label_names)
            elif label := parse_label(row.cells[label_column], inputs):
                target = one_hot(task, label)
            else:
                continue
            texts = inputs.texts(row)
            checked = tuple(map(check_text, texts, task.field_names)) if task.needs_words else texts
            examples.append(Example(checked, target))
        except (DataError, InputError) as error:
            raise DataError(f"{table.name}, line {row.line}: {error}") from error
    if not examples:
        raise DataError(f"{table.name} has no labelled rows.")
    return examples


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))  # Spreadsheets in much of Europe write 3,8.


def _score(cell: str) -> float:
    try:
        if math.isfinite(score := _number(cell)):
            return score
    except ValueError:
        pass
    raise DataError(f"The score {cell[:40]!r} is not a number.")


def _denied(cell: str, task: Task) -> str | None:
    key = name_key(cell)
    return task.find_label(key.removeprefix("not")) if key.startswith("not") else None


def _probabilities(row: Row, columns: list[int]) -> tuple[float, ...]:
    try:
        target = tuple(_number(row.cells[index]) for index in columns)
    except ValueError as error:
        raise DataError(f"A label's probability is not a number ({error}).") from error
    if not (min(target) >= 0 and abs(sum(target) - 1) < 0.01):
        raise DataError("The labels' probabilities do not add up to 1.")
    return target
