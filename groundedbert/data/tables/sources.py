"""A table as a task reads it: which columns hold the texts, and which holds the label."""

from dataclasses import dataclass, replace

from groundedbert.data.tables.columns import LABEL_NAMES
from groundedbert.data.tables.formats import Source, read_table
from groundedbert.data.tables.own_tables import open_to_judge
from groundedbert.data.tables.table import USUAL, Layout, Row, Table, Wanted
from groundedbert.errors import DataError
from groundedbert.tasks.task import Task, Texts


@dataclass(frozen=True)
class TaskTable:
    task: Task
    table: Table
    layout: Layout
    text_columns: tuple[int, ...]
    label_column: int | None

    def texts(self, row: Row) -> Texts:
        return tuple(row.cells[index] for index in self.text_columns)

    def describe(self) -> str:
        """Which text is read, as words that can follow "Judged", so that the user can see that it is the right one."""
        table, grid = self.table, self.table.grid
        is_list = grid and grid.header.is_implied and len(table.columns) == 1
        names = " and ".join(f"“{table.columns[index]}”" for index in self.text_columns)
        words = "each line" if is_list else f"the column{'s' * (len(self.text_columns) > 1)} {names}"
        if grid and grid.sheet:
            words += f" of the sheet “{grid.sheet}”"
        if grid and not grid.header.is_implied:
            words += f", below the header in row {grid.header.line}"
        if self.task.is_own and self.label_column is not None:
            words += f", with the labels in “{table.columns[self.label_column]}”"
        return words

    def remembering_task(self) -> Task:
        """An own task records how its training file was read, so that such files need no options afterwards."""
        task, grid = self.task, self.table.grid
        if not task.is_own or self.label_column is None:
            return task
        names = tuple(self.table.columns[index] for index in (*self.text_columns, self.label_column))
        return replace(
            task,
            columns=task.columns if grid and grid.header.is_implied else names,
            numbered_labels=task.label_order(self.layout.labels) or task.numbered_labels,
        )


def label_column_names(task: Task) -> tuple[str, ...]:
    return *task.columns[len(task.fields) :], *task.label_columns, *LABEL_NAMES


def read_inputs(source: Source, task: Task, layout: Layout = USUAL) -> TaskTable:
    count = len(task.fields)
    if layout.columns and len(layout.columns) not in (count, count + 1):
        raise DataError(f"Name a column for each of: {', '.join(task.field_names)}, and optionally the label.")
    if layout.labels and not task.labels:
        raise DataError(f"{task.title} has scores, not labels to put in order.")
    if layout.labels and not task.label_order(layout.labels):
        raise DataError(f"The label order must name each of {', '.join(task.label_names)} once.")
    if task.is_own and not layout.columns:
        table, text_columns, label_column = open_to_judge(source, task, layout)
        return TaskTable(task, table, layout, text_columns, label_column)
    wanted: Wanted = [(name,) for name in layout.columns[:count]]
    wanted = wanted or [(field.name, *field.aliases) for field in task.fields]
    table, given = read_table(source, wanted, layout), layout.columns[count:]
    text_columns = tuple(map(table.require_only, wanted))
    label_column = table.require(given) if given else table.find(label_column_names(task))
    return TaskTable(task, table, layout, text_columns, label_column)
