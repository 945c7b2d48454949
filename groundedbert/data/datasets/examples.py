"""Labelled examples from a task's table."""

from dataclasses import dataclass

from groundedbert.data.tables.sources import USUAL, Layout, Source, TaskTable, label_column_names, read_inputs
from groundedbert.data.tables.table import lacks_column, listed, parse_number
from groundedbert.errors import DataError
from groundedbert.tasks.task import Output, Task, Texts, name_key, plain_label
from groundedbert.text.checks import check_texts

_NO_CONSENSUS = ("-", "-1")
"""How NLI data sets mark a pair on whose label the annotators did not agree."""
_YES_OR_NO = {"true": 0, "yes": 0, "false": 1, "no": 1}
_ONE_OR_ZERO = {"1": 0, "0": 1}


@dataclass(frozen=True, slots=True)
class Example:
    texts: Texts
    target: tuple[float, ...]
    """One score, or a probability for each of the task's labels: 0 or 1, unless a teacher model gave them."""

    @property
    def label(self) -> int:
        return self.target.index(max(self.target))


def one_hot(task: Task, label: str) -> tuple[float, ...]:
    return tuple(float(name == label) for name in task.label_names)


def parse_label(cell: str, inputs: TaskTable) -> str | None:
    """The task's name for a gold label. It is None for a row that is marked as having no label."""
    cell, task = plain_label(cell), inputs.task
    order = inputs.layout.labels or task.numbered_labels
    numbered = dict(zip(map(str, range(len(order))), order, strict=True))
    if name := task.find_label(cell) or task.find_label(numbered.get(cell, "")):
        return name
    if (cell in _NO_CONSENSUS and len(task.labels) > 2) or (task.is_own and not cell):
        return None
    binary = _YES_OR_NO | _ONE_OR_ZERO if task.first_label_is_one else _YES_OR_NO
    if len(task.labels) == 2 and not task.is_own and cell.lower() in binary:
        return task.label_names[binary[cell.lower()]]
    if cell.isdecimal() and not order and not any(name.isdecimal() for name in task.label_names):
        example = ",".join(task.label_names)
        raise DataError(
            f"The label is {cell[:40]}, and data sets number them differently. "
            f"Give their order with the labels option, as in {example}."
        )
    raise DataError(f"The label {cell[:40]!r} is not one of {listed(task.label_names)}.")


def read_examples(source: Source, task: Task, layout: Layout = USUAL, negations: bool = False) -> list[Example]:
    return examples_in(read_inputs(source, task, layout), negations)


def examples_in(inputs: TaskTable, negations: bool = False) -> list[Example]:
    """With no label column, a column of probabilities for each label gives soft targets.

    With `negations`, a label such as not_entailment gives a target that ties between all the other labels.
    """
    table, task, label_column = inputs.table, inputs.task, inputs.label_column
    soft = [table.find([name]) for name in task.label_names] if label_column is None else []
    if label_column is None and (not soft or None in soft):
        raise DataError(f"{table.name} {lacks_column(label_column_names(task), table.columns)}")
    examples = []
    for row in table.rows():
        with table.reading(row):
            texts = inputs.texts(row)
            if label_column is None:
                target = _probabilities([row.cells[index] for index in soft if index is not None])
            elif task.output is Output.SCORE:
                target = (parse_number(row.cells[label_column], "score"),)
            elif negations and (denied := _denied(row.cells[label_column], task)):
                target = tuple((name != denied) / (len(task.labels) - 1) for name in task.label_names)
            elif label := parse_label(row.cells[label_column], inputs):
                target = one_hot(task, label)
            else:
                continue
            if task.needs_words or all(text.strip() for text in texts):
                examples.append(Example(check_texts(texts, task), target))
            elif not task.is_own:  # QQP's published files have blank questions, which count in its scores.
                examples.append(Example(texts, target))
    if not examples:
        raise DataError(f"{table.name} has no labelled rows.")
    return examples


def _denied(cell: str, task: Task) -> str | None:
    """The label that a cell such as not_entailment rules out, unless the cell is a label itself."""
    key = name_key(cell)
    return task.find_label(key.removeprefix("not")) if key.startswith("not") and not task.find_label(cell) else None


def _probabilities(cells: list[str]) -> tuple[float, ...]:
    target = tuple(parse_number(cell, "probability") for cell in cells)
    if not (min(target) >= 0 and abs(sum(target) - 1) < 0.01):
        raise DataError("The labels' probabilities do not add up to 1.")
    return target
