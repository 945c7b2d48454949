"""Tables with one JSON object on each line."""

import json
from collections.abc import Iterator
from typing import Any

from groundedbert.data.files import DataFile
from groundedbert.data.table import MOST_COLUMNS, Row, Table
from groundedbert.errors import DataError


def read_json_lines(file: DataFile) -> Table:
    spellings: dict[str, str] = {}
    for _, record in _records(file):
        for key in record or ():
            spellings.setdefault(key.casefold(), key)
        if len(spellings) > MOST_COLUMNS:
            break
    if not spellings:
        raise DataError(f"{file.name} is not JSON lines. Write one whole JSON object on each line.")

    def rows() -> Iterator[Row]:
        for line, record in _records(file):
            cells = {key.casefold(): _cell(value) for key, value in (record or {}).items()}
            error = f"Line {line} is not a JSON object." if record is None else None
            yield Row(line, tuple(cells.get(key, "") for key in spellings), error)

    return Table(file.name, tuple(spellings.values()), rows)


def _records(file: DataFile) -> Iterator[tuple[int, dict[str, Any] | None]]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            yield number, record if isinstance(record, dict) else None


def _cell(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
