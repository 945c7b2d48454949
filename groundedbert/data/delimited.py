"""Text tables as people save them: CSV with any common separator, TSV, GLUE's files or plain lines."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from groundedbert.data.files import DataFile
from groundedbert.data.table import TITLE_LINES, Table, Wanted, is_header, no_header
from groundedbert.errors import DataError

_DELIMITERS = "\t,;|"
_ONE_COLUMN = "\0"
_LINES_IN_A_CELL = 200
_COLA_COLUMNS = ("source", "gold_label", "mark", "sentence")

csv.field_size_limit(2**24)  # An overlong text is refused later, as one row and with its length.


def read_delimited(file: DataFile, wanted: Wanted) -> Table:
    top = list(islice(file.lines(), TITLE_LINES))
    filled = [line.strip() for line in top if line.strip()]
    is_list = len(wanted) == 1 and file.suffix not in (".csv", ".tsv")
    header = _find_header(top, wanted, is_list)
    if place := header or _find_cola_rows(top):
        start, delimiter = place
        quoted = _is_quoted(islice(file.lines(), start, None), delimiter)
        if not header:
            return Table.of(file.name, _COLA_COLUMNS, lambda: _split(file, start, delimiter, quoted))
        _, columns = next(_split(file, start, delimiter, quoted))
        return Table.of(file.name, columns, lambda: islice(_split(file, start, delimiter, quoted), 1, None))
    if is_list and not any("\t" in line for line in filled[:3]):
        return Table.of(file.name, wanted[0][:1], lambda: _split(file, 0, _ONE_COLUMN, quoted=False))
    raise no_header(file.name, wanted)


def _find_header(top: list[str], wanted: Wanted, is_list: bool) -> tuple[int, str] | None:
    """The header's line and its separator."""
    filled = [(index, line[:100_000]) for index, line in enumerate(top) if line.strip()]
    found = []
    for place, (index, line) in enumerate(filled):
        for delimiter in _DELIMITERS:
            cells, *below = (_cells(text, delimiter) for _, text in filled[place : place + 2])
            # Further down a list of sentences, "text" between two commas is part of a sentence.
            if is_header(cells, wanted) and not (is_list and place and "\t" not in line):
                # A title can be the very word that names a column, so a row of names over a row as wide goes first.
                heads_a_table = sum(map(bool, cells)) > 1 and [len(row) for row in below] == [len(cells)]
                found.append((not heads_a_table, index, _ONE_COLUMN if len(cells) == 1 else delimiter))
    return min(found)[1:] if found else None


def _find_cola_rows(top: list[str]) -> tuple[int, str] | None:
    """CoLA's own files have no header. Their first row is the first that reaches the sentence's column."""
    for delimiter in _DELIMITERS:
        rows = {index: _cells(line[:100_000], delimiter) for index, line in enumerate(top) if line.strip()}
        wide = {index: cells for index, cells in rows.items() if "".join(cells[3:]).strip()}
        if 2 * sum(cells[1] in ("0", "1", "0.0", "1.0") and len(cells[2]) <= 3 for cells in wide.values()) > len(rows):
            return min(wide), delimiter
    return None


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _is_quoted(lines: Iterable[str], delimiter: str) -> bool:
    """Whether quotation marks are CSV's. With tabs or one column they may be the text's own, and need not balance.

    They count as CSV's only if every one of them fits that reading.
    """
    if delimiter not in ("\t", _ONE_COLUMN):
        return True
    cell = f'(?:"(?:[^"]|"")*+"|[^"{delimiter}\r\n]*+)'
    well_formed = re.compile(f"{cell}(?:{delimiter}{cell})*+[\r\n]*")
    record: list[str] = []
    separators = None
    for line in lines:
        separators = line.count(delimiter) if separators is None else separators
        if not record and '"' not in line:
            continue
        record.append(line)
        if sum(part.count('"') for part in record) % 2 == 0:
            are_whole_rows = len(record) > 1 and separators and all(p.count(delimiter) == separators for p in record)
            if are_whole_rows or not well_formed.fullmatch("".join(record)):
                return False
            record = []
        elif len(record) > _LINES_IN_A_CELL:
            return False
    return not record


def _split(file: DataFile, start: int, delimiter: str, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    lines = islice(file.lines(), start, None)
    if not quoted:
        texts = (line.rstrip("\r\n") for line in lines)
        yield from enumerate(
            ([text] if delimiter == _ONE_COLUMN else text.split(delimiter) for text in texts), start + 1
        )
        return
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter in ",;|")
    line = start + 1
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        fix = 'Inside a quoted cell, write " as "".'
        raise DataError(f"{file.name}, line {line}: a quoted cell does not end properly ({error}). {fix}") from error
