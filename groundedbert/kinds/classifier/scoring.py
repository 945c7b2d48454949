"""A verdict for each row of a table, in constant memory."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

from groundedbert.data.datasets.examples import parse_label
from groundedbert.data.tables.sources import TaskTable
from groundedbert.data.tables.table import Row, Table, require_few_cells
from groundedbert.errors import DataError, EngineError
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.kinds.classifier.verdicts import Prediction
from groundedbert.text.tokenizer import Tokens

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Size:
    rows: int
    width: int
    """The number of cells in the widest row, which a note can make wider than the header."""


@dataclass(frozen=True, slots=True)
class ScoredRow:
    row: Row
    verdict: Prediction | None
    error: str = ""


@dataclass
class Tally:
    verdicts: list[int]
    """How many rows got each label, in the task's order."""
    confusion: list[list[int]]
    """Counts with a row for each gold label and a column for each verdict, in the task's order."""
    failed: int = 0
    label_problem: str = ""
    """Why the first gold label that could not be read was left out of `confusion`."""

    @property
    def rows(self) -> int:
        return sum(self.verdicts) + self.failed

    @property
    def labelled(self) -> int:
        """How many rows have both a gold label and a verdict. Any score rests on these."""
        return sum(map(sum, self.confusion))

    def summary(self) -> dict[str, Any]:
        return asdict(self) | {"rows": self.rows, "labelled": self.labelled}


def measure(table: Table, most_rows: int | None = None) -> Size:
    """Reads the whole table, so that a fault is found before any row is judged. Limits apply only with `most_rows`."""
    rows, width = 0, len(table.columns)
    for rows, row in enumerate(table.rows(), 1):
        width = max(width, len(row.cells))
        if most_rows and rows > most_rows:
            raise DataError(f"{table.name} has more than the limit of {most_rows:,} rows. Split it.")
        if most_rows:
            require_few_cells(table.name, rows * width)
    if not rows:
        raise DataError(f"{table.name} has a header but no rows.")
    return Size(rows, width)


class Scorer:
    def __init__(self, predictor: Predictor, inputs: TaskTable, truncate: bool) -> None:
        self._predictor, self._inputs, self._truncate = predictor, inputs, truncate
        self._labels = inputs.task.label_names
        self._gold = inputs.label_column
        self.tally = Tally([0] * len(self._labels), [[0] * len(self._labels) for _ in self._labels])

    def rows(self, progress: Callable[[int], object]) -> Iterator[ScoredRow]:
        """Every row in order, with its verdict or its error. `progress` gets the count so far."""
        remaining = self._inputs.table.rows()
        while rows := list(islice(remaining, _ROWS_AT_ONCE)):
            attempts = self._predictor.encode_each(map(self._inputs.texts, rows), self._truncate)
            encoded = [DataError(row.error) if row.error else item for row, item in zip(rows, attempts, strict=True)]
            verdicts = iter(self._predictor.judge_each([item for item in encoded if isinstance(item, Tokens)]))
            for row, item in zip(rows, encoded, strict=True):
                verdict = item if isinstance(item, Exception) else next(verdicts) or EngineError()
                if isinstance(verdict, Exception):
                    self.tally.failed += 1
                    yield ScoredRow(row, None, str(verdict))
                else:
                    self._count(row, self._labels.index(verdict.label))
                    yield ScoredRow(row, verdict)
            progress(self.tally.rows)

    def _count(self, row: Row, verdict: int) -> None:
        self.tally.verdicts[verdict] += 1
        if self._gold is None or not row.cells[self._gold].strip():
            return
        try:
            if gold := parse_label(row.cells[self._gold], self._inputs):
                self.tally.confusion[self._labels.index(gold)][verdict] += 1
        except DataError as error:
            self.tally.label_problem = self.tally.label_problem or f"Line {row.line}: {error}"
