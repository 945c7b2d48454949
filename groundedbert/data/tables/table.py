"""A table of text cells, whatever it was read from."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from typing import Any, Self

from groundedbert.data.files import DataFile
from groundedbert.errors import DataError, InputError
from groundedbert.tasks.task import name_key

MOST_COLUMNS = 1000
SHEET_HEIGHT = 2**20
"""The number of rows in a spreadsheet."""

_MOST_CELLS = 50_000_000
_COLUMNS_LISTED = 30
_NAME_LENGTH_LISTED = 40

Wanted = Sequence[Sequence[str]]
"""For each column that a header must have, the names that it may go by. If there are none, any header will do."""
Record = tuple[int, Sequence[str]]
"""The line on which a row starts, and its cells."""


@dataclass(frozen=True)
class Layout:
    """What the user has said about a table that differs from the usual."""

    columns: Sequence[str] = ()
    """The text columns, in the order of the task's fields, then optionally the label column."""
    labels: Sequence[str] = ()
    """What the labels 0, 1, … mean."""
    header_row: int | None = None
    """Counted from 1. It is 0 for a table without a header."""
    sheet: str = ""

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """From a command's options or a form's data, which may hold more."""
        return cls(**{field.name: options[field.name] for field in fields(cls) if field.name in options})


USUAL = Layout()


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: tuple[str, ...]
    """One for each column, then any that stand to the right of the header."""
    error: str | None = None


@dataclass(frozen=True)
class Header:
    line: int
    names: Sequence[str]
    is_implied: bool = False
    """Whether the file has no header, so that the names are ours and `line` is the first row of data."""


@dataclass(frozen=True)
class Grid:
    """A delimited file or a sheet as it was saved, with its titles and blank rows."""

    file: DataFile
    header: Header
    records: Callable[[], Iterator[Record]]
    separator: str = ","
    sheet: str = ""
    """The sheet's title. It is empty for a delimited file."""


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]
    rows: Callable[[], Iterator[Row]]
    """Reads the rows anew, one at a time."""
    grid: Grid | None = None

    def __post_init__(self) -> None:
        require_width(self.name, len(self.columns))

    @classmethod
    def of(cls, grid: Grid) -> Self:
        """The rows below the header. Blank ones are left out, and short ones are filled."""
        name, header = grid.file.name, grid.header
        columns = tuple(column.strip() for column in trimmed(header.names))
        first_line = header.line if header.is_implied else header.line + 1

        def rows() -> Iterator[Row]:
            surplus_of_blanks = 0
            for line, record in grid.records():
                cells = trimmed(record)
                surplus_of_blanks += -1 if cells else 1
                require_few_blanks(name, surplus_of_blanks)
                if not cells or line < first_line:
                    continue
                require_width(name, len(cells))
                error = None
                # A cell past the header is a note in a sheet. In CSV, it may be the rest of a text with a comma in it.
                if len(cells) > len(header.names) and not grid.sheet:
                    counts = f"{len(cells)} cells, but the header has {len(header.names)}"
                    error = f"The row has {counts}. Quote any separator in it."
                yield Row(line, (*cells, *[""] * (len(columns) - len(cells))), error)

        return cls(name, columns, rows, grid)

    @contextmanager
    def reading(self, row: Row) -> Iterator[None]:
        """Refuses a malformed row. That error, or one from the block, is given the table's name and the row's line."""
        try:
            if row.error:
                raise DataError(row.error)
            yield
        except (DataError, InputError) as error:
            raise DataError(f"{self.name}, line {row.line}: {error}") from error

    def find(self, names: Sequence[str]) -> int | None:
        """The column that has the earliest of `names`."""
        keys = list(map(column_key, self.columns))
        for name in names:
            if keys.count(column_key(name)) > 1:
                raise DataError(f"{self.name} has two columns named {name}. Rename one.")
            if column_key(name) in keys:
                return keys.index(column_key(name))
        return None

    def require(self, names: Sequence[str]) -> int:
        index = self.find(names)
        if index is None:
            raise DataError(f"{self.name} {lacks_column(names, self.columns)}")
        return index

    def require_only(self, names: Sequence[str]) -> int:
        """The one column that has any of `names`."""
        if len({self.find([name]) for name in names} - {None}) > 1:
            raise DataError(
                f"{self.name} has several columns that could be the {names[0]}. It has: {listed(self.columns)}. "
                "Say which to read with the columns option."
            )
        return self.require(names)


def column_key(name: str) -> str:
    """What all spellings of a column's name share. Commas are ignored, because the columns option cannot hold any."""
    return name_key(name.replace(",", " "))


def parse_number(cell: str, what: str) -> float:
    """`what` is the cell's name in the error, such as "score"."""
    with suppress(ValueError):
        if math.isfinite(number := float(cell.replace(",", "."))):  # Spreadsheets in much of Europe write 3,8.
            return number
    raise DataError(f"The {what} {cell[:40]!r} is not a number.")


def trimmed(cells: Sequence[str]) -> Sequence[str]:
    """The row without the blank cells at its end."""
    if not "".join(cells).strip():
        return ()
    return cells[: next(end for end in range(len(cells), 0, -1) if cells[end - 1].strip())]


def require_width(name: str, width: int) -> None:
    if width > MOST_COLUMNS:
        raise DataError(f"{name} has more than the limit of {MOST_COLUMNS:,} columns. Remove some.")


def require_few_blanks(name: str, blank_rows: int) -> None:
    if blank_rows > SHEET_HEIGHT:
        raise DataError(f"{name} has more than {SHEET_HEIGHT:,} blank rows. Remove them.")


def require_few_cells(name: str, cells: int) -> None:
    if cells > _MOST_CELLS:
        raise DataError(f"{name} has more than the limit of {_MOST_CELLS:,} cells. Split it.")


def listed(names: Sequence[str]) -> str:
    """The names, joined for a message. Long names and long lists are cut short."""
    filled = [" ".join(name.split()) for name in names if name.strip()]
    shown = [name if len(name) <= _NAME_LENGTH_LISTED else f"{name[:_NAME_LENGTH_LISTED]}…" for name in filled]
    return ", ".join(shown[:_COLUMNS_LISTED] + ["…"] * (len(shown) > _COLUMNS_LISTED))


def lacks_column(names: Sequence[str], columns: Sequence[str]) -> str:
    """The end of a message that starts with the table's name."""
    return (
        f"has no column named {' or '.join(names)}. It has: {listed(columns).removesuffix('.')}. "
        "Say which to read with the columns option."
    )
