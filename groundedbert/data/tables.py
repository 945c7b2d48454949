"""Tables as people save them: CSV with any common separator, TSV, JSON lines or plain lines, gzipped or not."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from groundedbert.data.files import DataFile
from groundedbert.errors import DataError
from groundedbert.tasks import name_key

_DELIMITERS = "\t,;|"
_TITLE_LINES = 30
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_COLA_COLUMNS = ("source", "gold_label", "mark", "sentence")
_COLA_ROW = re.compile(r"[^\t]+\t[01]\t[^\t]{0,3}\t[^\t]+")

csv.field_size_limit(2**31 - 1)  # An overlong text is refused later, as one row and with its length.


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: tuple[str, ...]
    error: str | None = None


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]
    rows: list[Row]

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


def read_table(file: DataFile, wanted: Sequence[Sequence[str]]) -> Table:
    """Reads the table whose header has one name from each group in `wanted`. Blank rows are left out."""
    text = file.read_text()
    lines = io.StringIO(text, newline="").readlines()
    if not text.strip():
        raise DataError(f"{file.name} is empty.")
    if file.suffix in (".jsonl", ".ndjson", ".json") or text.lstrip().startswith('{"'):
        return _read_json_lines(file.name, lines)

    def is_header(cells: Iterable[str]) -> bool:
        keys = set(map(name_key, cells))
        return all(keys.intersection(map(name_key, names)) for names in wanted)

    if header := _find_header(lines, is_header):
        start, delimiter = header
        (_, columns), *rows = _split(file.name, lines, start, delimiter)
        return _table(file.name, [column.strip() for column in columns], rows)
    if all(_COLA_ROW.fullmatch(line.strip()) for line in islice(filter(str.strip, lines), _TITLE_LINES)):
        return _table(file.name, _COLA_COLUMNS, _split(file.name, lines, 0, "\t"))
    if len(wanted) == 1 and file.suffix not in (".csv", ".tsv") and "\t" not in text.strip().partition("\n")[0]:
        return _table(file.name, wanted[0][:1], ((n, [line.rstrip("\r\n")]) for n, line in enumerate(lines, 1)))
    expected = " and ".join(" or ".join(names) for names in wanted)
    raise DataError(f"{file.name} has no header row that names {expected}. Add one, or name the columns to read.")


def _find_header(lines: list[str], is_header: Callable[[list[str]], bool]) -> tuple[int, str | None] | None:
    """The header's line, and its separator unless the table has one column."""
    found: list[tuple[int, str | None]] = []
    for index, line in enumerate(lines[:_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if is_header(cells):
                found.append((index, delimiter if len(cells) > 1 else None))
    # A title can be the very word that names a column, so a row of several columns goes first.
    return min(found, key=lambda header: header[1] is None, default=None)


def _split(name: str, lines: list[str], start: int, delimiter: str | None) -> Iterator[tuple[int, list[str]]]:
    if delimiter in ("\t", None):
        # Spreadsheets quote whole cells. GLUE and people quote nothing, and their quotation marks need not balance.
        rows = [line.rstrip("\r\n").split(delimiter or "\n") for line in lines[start:]]
        if not _is_quoted(rows, delimiter):
            yield from enumerate(rows, start + 1)
            return
    reader = csv.reader(lines[start:], delimiter=delimiter or "\0", strict=True, skipinitialspace=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f'{name}, line {line}: a quoted cell does not end properly ({error}). Write " as "".'
        ) from error


def _is_quoted(rows: list[list[str]], delimiter: str | None) -> bool:
    """Whether every quotation mark belongs to a spreadsheet's quoting, which may span lines."""
    separator = delimiter or "\n"
    text = "\n".join(separator.join(cells) for cells in rows)
    edge = f"[^\n{separator}]"
    cell = re.compile(f"(?<!{edge}){_QUOTED.pattern}(?!{edge})")
    spans_rows = any(separator in match[0] and "\n" in match[0] for match in cell.finditer(text)) and delimiter
    return '"' not in cell.sub("", text) and not spans_rows


def _table(name: str, columns: Sequence[str], lines: Iterable[tuple[int, list[str]]]) -> Table:
    rows, width = [], len(columns)
    for line, cells in lines:
        if "".join(cells).strip():
            error = None
            if "".join(cells[width:]).strip():
                error = f"The row has {len(cells)} cells, but the header has {width}. Quote text that has a separator."
            rows.append(Row(line, (*cells[:width], *[""] * (width - len(cells))), error))
    return Table(name, tuple(columns), rows)


def _read_json_lines(name: str, lines: list[str]) -> Table:
    spellings: dict[str, str] = {}
    records: list[tuple[int, dict[str, str], str | None]] = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, dict):
            cells = {spellings.setdefault(key.casefold(), key): _cell(value) for key, value in record.items()}
            records.append((number, cells, None))
        else:
            records.append((number, {}, "The line is not a JSON object."))
    if not spellings:
        raise DataError(f"{name} is not JSON lines. Write one JSON object on each line.")
    columns = tuple(spellings.values())
    rows = [Row(number, tuple(cells.get(key, "") for key in columns), error) for number, cells, error in records]
    return Table(name, columns, rows)


def _cell(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
