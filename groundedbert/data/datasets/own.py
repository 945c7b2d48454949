"""A user's own task, learned from their labelled table."""

from collections import Counter, defaultdict

from groundedbert.data.tables.columns import LABEL_NAMES
from groundedbert.data.tables.own_tables import open_to_learn
from groundedbert.data.tables.sources import Source, TaskTable
from groundedbert.data.tables.table import USUAL, Layout, Table, column_key
from groundedbert.errors import DataError
from groundedbert.tasks.own import TaskError, check_labels, own_task
from groundedbert.tasks.task import label_key, plain_label


def read_own_task(source: Source, name: str, layout: Layout = USUAL) -> TaskTable:
    """The table, with a task that has its labels. The layout's `labels` name them, if the table numbers them."""
    table, texts, column = open_to_learn(source, name, layout)
    try:
        found = _labels_in(table, column)
    except TaskError as error:
        raise DataError(
            f"The column “{table.columns[column]}” of {table.name} cannot be the labels. {error} "
            "If they are in another column, name the text columns and then that one with the columns option."
        ) from error
    labels = check_labels(layout.labels) if layout.labels else found
    return TaskTable(own_task(name, len(texts), labels), table, layout, texts, column)


def _labels_in(table: Table, column: int) -> tuple[str, ...]:
    """Each label in its commonest spelling."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for row in table.rows():
        with table.reading(row):  # A malformed row's cells may have shifted, so that a text would count as a label.
            if label := plain_label(row.cells[column]):
                spellings[label_key(label)][label] += 1
    labels = check_labels([counts.most_common(1)[0][0] for counts in spellings.values()])
    rows = [counts.total() for counts in spellings.values()]
    if 2 * rows.count(1) > sum(rows) and column_key(table.columns[column]) not in map(column_key, LABEL_NAMES):
        raise TaskError("Most of its values stand in only one row, as ids and texts do.")
    return labels
