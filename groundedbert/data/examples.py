"""A task's inputs and labelled examples, from a file or from a data set on the hub."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from groundedbert.data.files import DataFile
from groundedbert.data.tables import Row, Table, read_table
from groundedbert.errors import DataError, InputError
from groundedbert.tasks import Task, Texts
from groundedbert.text.checks import check_text

HUB_PREFIX = "hub:"
_LABEL_COLUMNS = ("gold_label", "label", "labels", "gold", "acceptability", "class")
_NO_CONSENSUS = ("-", "-1")
_BINARY = {"1": 0, "1.0": 0, "true": 0, "yes": 0, "0": 1, "0.0": 1, "false": 1, "no": 1}


@dataclass(frozen=True, slots=True)
class Example:
    texts: Texts
    target: tuple[float, ...]
    """A probability for each of the task's labels: 0 or 1 from people, anything from a teacher model."""

    @property
    def label(self) -> int:
        return self.target.index(max(self.target))


@dataclass(frozen=True)
class Layout:
    """How a table differs from the usual names."""

    columns: Sequence[str] = ()
    """The text columns, in the order of the task's fields, then optionally the label column."""
    labels: Sequence[str] = ()
    """What the labels 0, 1, … mean."""


USUAL = Layout()


def one_hot(task: Task, label: str) -> tuple[float, ...]:
    return tuple(float(name == label) for name in task.label_names)


def read_inputs(source: str | Path | DataFile, task: Task, layout: Layout = USUAL) -> tuple[Table, list[int]]:
    """The table, and the column of each of the task's fields."""
    count = len(task.fields)
    if layout.columns and len(layout.columns) not in (count, count + 1):
        raise DataError(f"Name a column for each of: {', '.join(task.field_names)}, and optionally the label.")
    wanted = [(name,) for name in layout.columns[:count]] or [(field.name, *field.aliases) for field in task.fields]
    if isinstance(source, str) and source.startswith(HUB_PREFIX):
        table = _read_hub(source)
    else:
        table = read_table(source if isinstance(source, DataFile) else DataFile.at(source), wanted)
    return table, [table.require(names) for names in wanted]


def read_examples(source: str | Path | DataFile, task: Task, layout: Layout = USUAL) -> list[Example]:
    """Labelled rows. A column for each label, as `predict` writes them, gives soft targets."""
    table, columns = read_inputs(source, task, layout)
    if layout.labels and not task.label_order(layout.labels):
        raise DataError(f"The label order must name each of {', '.join(task.label_names)} once.")
    named = layout.columns[len(columns) :]
    soft = [index for name in task.label_names if (index := table.find([name])) is not None]
    use_soft = len(soft) == len(task.labels) and not named
    label_column = soft[0] if use_soft else table.require(named or _LABEL_COLUMNS)
    examples = []
    for row in table.rows:
        try:
            if row.error:
                raise DataError(row.error)
            label = row.cells[label_column].strip()
            if label in _NO_CONSENSUS and len(task.labels) > 2:
                continue
            texts = tuple(map(check_text, (row.cells[index] for index in columns), task.field_names))
            target = _probabilities(row, soft) if use_soft else one_hot(task, _label(label, task, layout))
        except (DataError, InputError) as error:
            raise DataError(f"{table.name}, line {row.line}: {error}") from error
        examples.append(Example(texts, target))
    if not examples:
        raise DataError(f"{table.name} has no labelled rows.")
    return examples


def _label(cell: str, task: Task, layout: Layout) -> str:
    if cell.isdecimal() and int(cell) < len(layout.labels):
        cell = layout.labels[int(cell)]
    if name := task.find_label(cell):
        return name
    if len(task.labels) == 2 and cell.lower() in _BINARY:
        return task.label_names[_BINARY[cell.lower()]]
    if cell.isdecimal() and not layout.labels:
        example = ",".join(task.label_names)
        raise DataError(
            f"The label is {cell}, and data sets number them differently. Give their order, as in {example} (--labels)."
        )
    raise DataError(f"The label {cell!r} is not one of {', '.join(task.label_names)}.")


def _probabilities(row: Row, columns: list[int]) -> tuple[float, ...]:
    try:
        target = tuple(float(row.cells[index]) for index in columns)
    except ValueError as error:
        raise DataError(f"A label's probability is not a number ({error}).") from error
    if not (min(target) >= 0 and abs(sum(target) - 1) < 0.01):
        raise DataError("The labels' probabilities do not add up to 1.")
    return target


def _read_hub(source: str) -> Table:
    """`hub:ID[:CONFIG]:SPLIT`, such as `hub:nyu-mll/glue:cola:train`."""
    from datasets import ClassLabel, load_dataset

    *name, split = source.removeprefix(HUB_PREFIX).split(":", 2)
    if not name:
        raise DataError(f"Name a split too, as in {source}:train.")
    try:
        dataset = load_dataset(*name, split=split)
    except Exception as error:  # datasets has no base class for its errors.
        raise DataError(f"Cannot load the data set {source}: {error}") from error
    columns = []
    for column, feature in dataset.features.items():
        names = feature.names if isinstance(feature, ClassLabel) else None
        columns.append(["" if v is None else names[v] if names and v >= 0 else str(v) for v in dataset[column]])
    rows = [Row(number, cells) for number, cells in enumerate(zip(*columns, strict=True), 1)]
    return Table(source, tuple(dataset.features), rows)
