"""A table with a verdict added to each row, as CSV."""

import csv
import re
from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

from groundedbert.data.tables import Row, Table
from groundedbert.errors import InputError
from groundedbert.predictor import Predictor
from groundedbert.tasks import name_key
from groundedbert.text.tokenizer import Tokens

_ROWS_AT_ONCE = 4096
_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")
_NUMBER = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?\s*")


def write_scored(output: Any, predictor: Predictor, table: Table, columns: Sequence[int], truncate: bool) -> int:
    """Writes every row, in order. Returns how many have an error instead of a verdict."""
    added = ["label", *predictor.task.label_names, *["truncated"] * truncate, "error"]
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow([*(_as_text(_rename(name, added)) for name in table.columns), *added])
    failed = 0
    with tqdm(total=len(table.rows), desc="Scoring", leave=False, disable=None) as progress:
        for start in range(0, len(table.rows), _ROWS_AT_ONCE):
            rows = table.rows[start : start + _ROWS_AT_ONCE]
            encoded = [_encode(predictor, row, columns, truncate) for row in rows]
            verdicts = iter(predictor.judge([item for item in encoded if isinstance(item, Tokens)]))
            for row, item in zip(rows, encoded, strict=True):
                if isinstance(item, Tokens):
                    verdict = next(verdicts)
                    probabilities = (f"{probability:.6f}" for probability in verdict.probabilities.values())
                    result = [verdict.label, *probabilities, *[str(verdict.truncated).lower()] * truncate, ""]
                else:
                    result, failed = [*[""] * (len(added) - 1), item], failed + 1
                writer.writerow([*map(_as_text, row.cells), *result])
            progress.update(len(rows))
    return failed


def _encode(predictor: Predictor, row: Row, columns: Sequence[int], truncate: bool) -> Tokens | str:
    try:
        return row.error or predictor.encode([row.cells[index] for index in columns], truncate)
    except InputError as error:
        return str(error)


def _rename(column: str, added: list[str]) -> str:
    return f"input_{column}" if name_key(column) in added else column


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. A leading apostrophe keeps it text."""
    cell = cell.encode(errors="backslashreplace").decode()  # JSON can spell a lone surrogate, and UTF-8 cannot.
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
