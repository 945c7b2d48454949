"""A table with a verdict added to each row, in constant memory."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from groundedbert.data.examples import label_column_names, parse_label
from groundedbert.data.sources import TaskTable
from groundedbert.data.table import Row
from groundedbert.errors import DataError, EngineError
from groundedbert.predictor import Predictor
from groundedbert.tasks import name_key
from groundedbert.text.tokenizer import Tokens

_ROWS_AT_ONCE = 1024
_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
_HARMLESS = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?\s*|-+")


@dataclass
class Tally:
    confusion: list[list[int]]
    """Gold labels by verdicts, in the task's order."""
    rows: int = 0
    failed: int = 0
    label_problem: str = ""
    """Why the first gold label that could not be read was left out of `confusion`."""


class Scorer:
    def __init__(self, predictor: Predictor, inputs: TaskTable, truncate: bool) -> None:
        self._predictor, self._inputs, self._truncate = predictor, inputs, truncate
        self._labels = inputs.task.label_names
        self._gold = inputs.table.find(label_column_names(inputs))
        self.tally = Tally([[0] * len(self._labels) for _ in self._labels])

    def rows(self, progress: Callable[[int], object]) -> Iterator[list[str]]:
        """The header, then every row in order, with its verdict or its error. `progress` gets the count so far."""
        added = ["label", *self._labels, *["truncated"] * self._truncate, "error"]
        yield [*(f"input_{name}" if name_key(name) in added else name for name in self._inputs.table.columns), *added]
        remaining = self._inputs.table.rows()
        while rows := list(islice(remaining, _ROWS_AT_ONCE)):
            attempts = self._predictor.encode_each(map(self._inputs.texts, rows), self._truncate)
            encoded = [DataError(row.error) if row.error else item for row, item in zip(rows, attempts, strict=True)]
            verdicts = iter(self._predictor.judge_each([item for item in encoded if isinstance(item, Tokens)]))
            for row, item in zip(rows, encoded, strict=True):
                verdict = item if isinstance(item, Exception) else next(verdicts) or EngineError()
                if isinstance(verdict, Exception):
                    self.tally.failed += 1
                    yield [*row.cells, *[""] * (len(added) - 1), str(verdict)]
                    continue
                self._count(row, verdict.label)
                chances = (f"{chance:.6f}" for chance in verdict.probabilities.values())
                yield [*row.cells, verdict.label, *chances, *[str(verdict.truncated).lower()] * self._truncate, ""]
            self.tally.rows += len(rows)
            progress(self.tally.rows)

    def _count(self, row: Row, verdict: str) -> None:
        if self._gold is None or not row.cells[self._gold].strip():
            return
        try:
            if gold := parse_label(row.cells[self._gold], self._inputs):
                self.tally.confusion[self._labels.index(gold)][self._labels.index(verdict)] += 1
        except DataError as error:
            self.tally.label_problem = self.tally.label_problem or f"Line {row.line}: {error}"


def count_rows(inputs: TaskTable, most: int | None = None) -> int:
    """Also finds a fault in the file's format before any work is done."""
    count = sum(1 for _ in islice(inputs.table.rows(), most and most + 1))
    if most and count > most:
        raise DataError(f"{inputs.table.name} has more than the limit of {most:,} rows. Split it.")
    if not count:
        raise DataError(f"{inputs.table.name} has a header but no rows.")
    return count


def write_csv(output: Any, rows: Iterable[Sequence[str]]) -> None:
    csv.writer(output, lineterminator="\n").writerows(map(_as_text, row) for row in rows)


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. A leading apostrophe keeps it text."""
    cell = cell.encode(errors="backslashreplace").decode()  # JSON can spell a lone surrogate, and UTF-8 cannot.
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell
