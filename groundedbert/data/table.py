"""A table of text cells, whatever it was read from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from groundedbert.errors import DataError
from groundedbert.tasks import name_key

TITLE_LINES = 30
"""How far down a header is looked for."""
MOST_COLUMNS = 1000

Wanted = Sequence[Sequence[str]]
"""For each column that a header must have, the names that it may go by."""
Records = Iterable[tuple[int, Sequence[str]]]
"""Line numbers and cells."""


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: tuple[str, ...]
    error: str | None = None


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]
    rows: Callable[[], Iterator[Row]]
    """Reads the rows anew, one at a time."""

    def __post_init__(self) -> None:
        if len(self.columns) > MOST_COLUMNS:
            raise DataError(f"{self.name} has more than {MOST_COLUMNS:,} columns.")

    @classmethod
    def of(cls, name: str, columns: Sequence[str], records: Callable[[], Records]) -> Self:
        """Blank rows are left out, and short ones are filled."""
        width = len(columns)

        def rows() -> Iterator[Row]:
            for line, cells in records():
                if "".join(cells).strip():
                    error = None
                    if "".join(cells[width:]).strip():
                        error = (
                            f"The row has {len(cells)} cells, but the header has {width}. Quote any separator in it."
                        )
                    yield Row(line, (*cells[:width], *[""] * (width - len(cells))), error)

        return cls(name, tuple(column.strip() for column in columns), rows)

    def find(self, names: Sequence[str]) -> int | None:
        """The column that has the earliest of `names`."""
        keys = [name_key(column) for column in self.columns]
        for name in names:
            if keys.count(name_key(name)) > 1:
                raise DataError(f"{self.name} has two columns named {name}. Rename one.")
            if name_key(name) in keys:
                return keys.index(name_key(name))
        return None

    def require(self, names: Sequence[str]) -> int:
        index = self.find(names)
        if index is None:
            raise DataError(f"{self.name} has no column named {' or '.join(names)}. It has: {', '.join(self.columns)}.")
        return index


def is_header(cells: Iterable[str], wanted: Wanted) -> bool:
    keys = set(map(name_key, cells))
    return all(keys.intersection(map(name_key, names)) for names in wanted)


def no_header(name: str, wanted: Wanted) -> DataError:
    expected = ", and ".join(" or ".join(names) for names in wanted)
    return DataError(f"{name} has no header row that names {expected}. Add one, or name the columns to read.")
