"""Tables in JSON: an object on each line, an array of objects or of texts, or an object of columns."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from groundedbert.data.files import DataFile
from groundedbert.data.tables.table import MOST_COLUMNS, Row, Table, Wanted, column_key, require_width
from groundedbert.errors import DataError

Items = Iterable[tuple[int, Any]]
"""The number of each line, or of each item in a document, and its value."""


def read_json(file: DataFile, wanted: Wanted, first_line: str) -> Table:
    if first_line == "{" or first_line.startswith("["):
        document = _document(file)
    else:
        document, *more = (value for _, value in islice(_lines(file), 2))
        if more or not _is_columns(document):
            return _table(file.name, partial(_lines, file), wanted)
    if _is_columns(document):
        document = _rows_of(file.name, document)
    elif isinstance(document, dict):
        document = [document]
    elif wanted and all(isinstance(item, str) for item in document):
        document = [{wanted[0][0]: text} for text in document]
    return _table(file.name, lambda: enumerate(document, 1), wanted)


def _table(name: str, items: Callable[[], Items], wanted: Wanted) -> Table:
    spellings: dict[str, str] = {}
    for _, item in items():
        for key in item if isinstance(item, dict) else ():
            spellings.setdefault(key.casefold(), key)
        if len(spellings) > MOST_COLUMNS:
            break
    if not spellings:
        raise DataError(f"{name} is not JSON lines. Write one whole JSON object on each line.")
    wanted_keys = {column_key(column) for names in wanted for column in names}
    text_keys = [key for key in spellings if column_key(key) in wanted_keys]

    def row(line: int, item: Any) -> Row:
        if not isinstance(item, dict):
            return Row(line, ("",) * len(spellings), f"Line {line} is not a JSON object.")
        values = {key.casefold(): value for key, value in item.items()}
        nested = [spellings[key] for key in text_keys if isinstance(values.get(key), dict | list)]
        error = f"The {nested[0]} must be a string, not a list or an object." if nested else None
        return Row(line, tuple(_cell(values.get(key)) for key in spellings), error)

    return Table(name, tuple(spellings.values()), lambda: (row(*item) for item in items()))


def _lines(file: DataFile) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError):
                yield number, None


def _document(file: DataFile) -> Any:
    try:
        return json.loads(file.read_text())
    except (ValueError, RecursionError) as error:
        raise DataError(f"{file.name} is neither JSON lines nor one JSON document ({error}).") from error


def _is_columns(document: object) -> bool:
    """As pandas saves a table: each column's name leads to its cells, by row name or in a list."""
    return isinstance(document, dict) and {type(column) for column in document.values()} in ({dict}, {list})


def _rows_of(name: str, columns: dict[str, Any]) -> list[dict[str, Any]]:
    require_width(name, len(columns))
    rows: dict[object, dict[str, Any]] = {}
    for column, cells in columns.items():
        for row_name, cell in cells.items() if isinstance(cells, dict) else enumerate(cells):
            rows.setdefault(row_name, {})[column] = cell
    return list(rows.values())


def _cell(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
