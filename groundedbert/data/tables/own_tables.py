"""Opening the table of a user's own task, whose columns may have any names."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from groundedbert.data.tables.columns import LABEL_NAMES, TEXT_NAMES, Column, find_labels, find_texts, sample_columns
from groundedbert.data.tables.formats import Source, read_table
from groundedbert.data.tables.header import TOP_ROWS, NoHeaderError, column_letters, looks_like_header
from groundedbert.data.tables.table import Header, Layout, Table, Wanted, column_key, listed
from groundedbert.errors import DataError
from groundedbert.tasks.own import MOST_LABELS
from groundedbert.tasks.task import Task, label_key

_SAMPLE_ROWS = 2000


def open_to_learn(source: Source, task_name: str, layout: Layout) -> tuple[Table, tuple[int, ...], int]:
    """The table, its text columns and its label column, for a new task of which only the name is known."""
    if len(layout.columns) > 3 or len(set(map(column_key, layout.columns))) < len(layout.columns):
        raise DataError("Name one or two text columns and then the label column, each of them once.")
    wanted: Wanted = [(name,) for name in layout.columns]
    # A task has two columns or more. Wanting two keeps a .txt file from being read as one text on each line.
    table = read_table(source, wanted, layout) if wanted else _open(source, [TEXT_NAMES] * 2, layout)
    rows = list(table.rows())
    if not rows:
        raise DataError(f"{table.name} has a header but no rows.")
    columns = sample_columns(table, rows[:: len(rows) // _SAMPLE_ROWS + 1])  # The rows may be sorted by label.
    texts = [columns[table.require(names)] for names in wanted]
    label = find_labels([column for column in columns if column not in texts], task_name)
    # Two names are a text and its label, unless both are plainly texts and the label is elsewhere.
    is_pair = len(texts) == 2 and label and all(column.is_text for column in texts) and not texts[1].may_be_labels
    if len(texts) > 1 and not is_pair:
        label = texts.pop()
    if label is None:
        counts = [f"{column.name[:25]} {len(column.values):,}" for column in columns]
        raise DataError(
            f"It is not clear which column of {table.name} holds the labels. A task needs from 2 to {MOST_LABELS} "
            f"labels that repeat, and the columns have this many different values: {listed(counts)}. "
            "Name the text columns and then the label's with the columns option."
        )
    texts = texts or find_texts([column for column in columns if column != label])
    if not texts:
        raise _unclear_texts(table, "the text, or the pair of texts")
    if label_key(label.name) in label.values:
        table = _without_header(table, texts[0], label, layout, task_name)
    return table, tuple(column.index for column in texts), label.index


def open_to_judge(source: Source, task: Task, layout: Layout) -> tuple[Table, tuple[int, ...], int | None]:
    """As `open_to_learn`, for a trained task. The label is optional, and the training file's names are tried first."""
    count = len(task.fields)
    trained, trained_label = task.columns[:count], task.columns[count:]
    table = _open(source, [(*trained[:1], *TEXT_NAMES)] * count, layout, exact=task.columns)
    columns = sample_columns(table, list(islice(table.rows(), _SAMPLE_ROWS)))
    texts = _all_named(table, columns, trained) or _all_named(table, columns, task.field_names)

    def is_label(cell: str) -> bool:
        return bool(task.find_label(cell)) or (cell.isdecimal() and bool(layout.labels or task.numbered_labels))

    others = [column for column in columns if column not in texts]
    fitting = [column for column in others if 2 * sum(map(is_label, column.cells)) > len(column.cells)]
    named = [column for column in others if column.is_named(*trained_label)]
    named += [column for column in fitting if column.is_named(task.name)]
    named += [column for name in LABEL_NAMES for column in others if column.is_named(name)]
    label = named[0] if named else fitting[0] if len(fitting) == 1 else None
    if not texts:
        texts = find_texts([column for column in columns if column != label])
        # Without a label or a usual name to show that the first row is a header, it may be a text to judge.
        has_header = label or not table.grid or layout.header_row is not None
        if len(texts) != count or not (has_header or all(column.is_named(*TEXT_NAMES) for column in texts)):
            raise _unclear_texts(table, f"the {' and the '.join(trained or task.field_names)}")
    if label and is_label(label.name):
        table = _without_header(table, texts[0], label, layout, task.name)
    return table, tuple(column.index for column in texts), label.index if label else None


def _open(source: Source, likely: Wanted, layout: Layout, exact: Sequence[str] = ()) -> Table:
    """The header is the row that has all the `exact` names, or a likely one, or else the first row of several cells."""
    for wanted in filter(None, ([(name,) for name in exact], likely)):
        with suppress(NoHeaderError):
            return read_table(source, wanted, layout)
    table = read_table(source, (), layout)
    for row in islice(table.rows(), TOP_ROWS if layout.header_row is None else 0):
        if looks_like_header(row.cells, likely) and table.grid:
            raise DataError(
                f"The header of {table.name} could be row {table.grid.header.line} or row {row.line}. "
                "Say which with the header row option."
            )
    return table


def _unclear_texts(table: Table, what: str) -> DataError:
    return DataError(
        f"It is not clear where {table.name} has {what}. Its columns are: "
        f"{listed(table.columns).removesuffix('.')}. Say which to read with the columns option."
    )


def _all_named(table: Table, columns: Sequence[Column], names: Sequence[str]) -> list[Column]:
    found = [columns[index] for name in names if (index := table.find([name])) is not None]
    return found if len(found) == len(names) else []


def _without_header(table: Table, text: Column, label: Column, layout: Layout, task_name: str) -> Table:
    """Reads the first row as data if it seems to be. This is asked when the label column's name is itself a label."""
    grid = table.grid
    # A label may be called "label", or after its task, as "spam" is. The cell beside it then decides.
    may_be_header = label.is_named(task_name, *LABEL_NAMES) and len(text.name.split()) <= 2
    is_header = may_be_header or text.is_named(*TEXT_NAMES) or text.name.isdecimal()
    if not grid or is_header or layout.columns or layout.header_row is not None:
        return table
    header = Header(grid.header.line, column_letters(len(grid.header.names)), is_implied=True)
    return Table.of(replace(grid, header=header))
