"""A scored table as a file: the user's own cells, with the verdicts to their right."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from groundedbert.data.tables.sources import TaskTable
from groundedbert.data.tables.table import Header
from groundedbert.kinds.classifier.scoring import ScoredRow
from groundedbert.tasks.task import name_key

_DECIMALS = 6
_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
_HARMLESS = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?\s*|-+")


class ResultWriter:
    def __init__(self, inputs: TaskTable, width: int, truncate: bool) -> None:
        """The verdicts start after `width` columns."""
        self._table, self._grid, self._width, self._truncate = inputs.table, inputs.table.grid, width, truncate
        self._added = ["label", *_probability_columns(inputs.task.label_names), *["truncated"] * truncate, "error"]
        self._separator = self._grid.separator if self._grid else ","

    @property
    def suffix(self) -> str:
        """The name ending of the file that `save` writes."""
        if self._grid and self._grid.sheet:
            return ".xlsx"
        return ".tsv" if self._separator == "\t" else ".csv"

    def write_plain(self, output: Any, scored: Iterable[ScoredRow]) -> None:
        """CSV for another program to read: the header is first, and no row is blank."""
        _write_csv(output, self._plain_rows(scored), ";" if self._separator == ";" else ",")

    def save(self, path: Path, scored: Iterable[ScoredRow]) -> None:
        """A file like the user's own, with its separator or its sheets, and with each row in its place."""
        grid = self._grid
        if grid and grid.sheet:
            from groundedbert.data.tables.workbook_copy import copy_workbook

            copy_workbook(grid.file, path, grid.sheet, partial(self._rows_in_place, grid.header, scored))
            return
        rows = self._rows_in_place(grid.header, scored, grid.records()) if grid else self._plain_rows(scored)
        with path.open("w", encoding="utf-8-sig", newline="") as output:  # Excel needs the BOM.
            _write_csv(output, rows, self._separator)

    def _plain_rows(self, scored: Iterable[ScoredRow]) -> Iterator[Sequence[Any]]:
        yield self._header(self._table.columns)
        for item in scored:
            yield self._with_verdict(item.row.cells, item)

    def _rows_in_place(
        self, header: Header, scored: Iterable[ScoredRow], records: Iterable[tuple[int, Sequence[Any]]]
    ) -> Iterator[Sequence[Any]]:
        remaining = iter(scored)
        item = next(remaining, None)
        for line, cells in records:
            if line == header.line:
                yield self._header(header.names if header.is_implied else cells)
            if item and item.row.line == line:
                yield self._with_verdict(cells, item)
                item = next(remaining, None)
            elif line != header.line:
                yield cells if any(cells) else ()

    def _header(self, cells: Sequence[Any]) -> list[Any]:
        """A column that has the name of one of ours gets the prefix input_."""
        header, added = self._padded(cells), set(map(name_key, self._added))
        taken = added | set(map(name_key, self._table.columns))
        for index, name in enumerate(self._table.columns):
            if name and name_key(name) in added:
                while name_key(name) in taken:
                    name = f"input_{name}"
                header[index] = name
        return [*header, *self._added]

    def _with_verdict(self, cells: Sequence[Any], item: ScoredRow) -> list[Any]:
        if item.verdict is None:
            return [*self._padded(cells), *[""] * (len(self._added) - 1), item.error]
        probabilities = (round(probability, _DECIMALS) for probability in item.verdict.probabilities.values())
        truncated = [str(item.verdict.truncated).lower()] * self._truncate
        return [*self._padded(cells), item.verdict.label, *probabilities, *truncated, ""]

    def _padded(self, cells: Sequence[Any]) -> list[Any]:
        return [*cells[: self._width], *[""] * (self._width - len(cells))]


def _probability_columns(labels: Sequence[str]) -> list[str]:
    """Each is named after its label. If a label has the name of another column of ours, all get a prefix."""
    clashes = any(name_key(label) in ("label", "truncated", "error") for label in labels)
    return [f"probability_{label}" if clashes else label for label in labels]


def _write_csv(output: Any, rows: Iterable[Sequence[str | float]], separator: str) -> None:
    # A spreadsheet saves semicolons where the comma is the decimal mark.
    decimal_mark = "," if separator == ";" else "."

    def text(cell: str | float) -> str:
        return _as_text(cell) if isinstance(cell, str) else f"{cell:.{_DECIMALS}f}".replace(".", decimal_mark)

    writer = csv.writer(output, delimiter=separator, lineterminator="\n")
    # Python 3.11's writer leaves a lone carriage return unquoted, and a spreadsheet would start a new row there.
    quoting_writer = csv.writer(output, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = list(map(text, row))
        (quoting_writer if "\r" in "".join(cells) else writer).writerow(cells)


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. A leading apostrophe keeps it text."""
    cell = cell.encode(errors="backslashreplace").decode()  # JSON can spell a lone surrogate, and UTF-8 cannot.
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell
