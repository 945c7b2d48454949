"""Text tables as people save them: CSV with any common separator, TSV, GLUE's files or plain lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, islice

from groundedbert.data.files import DataFile
from groundedbert.data.tables.header import TOP_ROWS, count_filled, find_header, names_all
from groundedbert.data.tables.table import Grid, Layout, Record, Table, Wanted
from groundedbert.errors import DataError

_ONE_COLUMN = "\0"
_LONGEST_TOP_LINE = 100_000
_LONGEST_CELL = 2**24
_QUOTED = re.compile(r'"[^"]*+"')
_SENTENCE_END = re.compile(r"[.!?…][\"'”’)]?\s*$")

csv.field_size_limit(_LONGEST_CELL)  # An overlong text is refused later, as one row and with its length.


def read_delimited(file: DataFile, wanted: Wanted, layout: Layout) -> Table:
    numbered = islice(enumerate(file.lines(), 1), (layout.header_row or 1) - 1, None)
    top = islice(dropwhile(lambda item: not item[1].strip(), numbered), TOP_ROWS)
    lines = {number: line[:_LONGEST_TOP_LINE] for number, line in top}
    may_be_list = len(wanted) == 1 and not layout.columns and _may_be_list(file, list(lines.values()))
    records = list(_top_records(lines, wanted, may_be_list))
    header = find_header(file.name, [record for record, _ in records], wanted, layout, may_be_list)

    is_list = header.is_implied and len(header.names) == 1
    separator = _ONE_COLUMN if is_list else next(mark for (line, _), mark in records if line == header.line)
    start = header.line - 1
    quoted = not (is_list and may_be_list) and _is_quoted(islice(file.lines(), start, None), separator)
    spaced = separator != "\t" and _is_spaced(separator, lines[header.line])

    def all_records() -> Iterator[Record]:
        yield from _split_csv(file.name, islice(file.lines(), start), 1, separator, strict=False)
        rest = islice(file.lines(), start, None)
        if quoted:
            yield from _split_csv(file.name, rest, header.line, separator, skipinitialspace=spaced, strict=True)
        else:
            texts = (line.rstrip("\r\n") for line in rest)
            cells = ([text] if separator == _ONE_COLUMN else text.split(separator) for text in texts)
            yield from enumerate(cells, header.line)

    usual = "\t" if file.suffix == ".tsv" else ","
    return Table.of(Grid(file, header, all_records, usual if separator == _ONE_COLUMN else separator))


def _may_be_list(file: DataFile, top: Sequence[str]) -> bool:
    """Whether the file may be one text on each line. A .txt file with tabs is a table, as spreadsheets save one."""
    has_tabs = "\t" in "".join(top[:1]) and any("\t" in line.strip() for line in top)
    return file.suffix not in (".csv", ".tsv") and not has_tabs


def _top_records(lines: dict[int, str], wanted: Wanted, may_be_list: bool) -> Iterator[tuple[Record, str]]:
    """Each row with its separator. The first row of several cells settles the separator of those below it."""
    numbers, texts, index, settled = list(lines), list(lines.values()), 0, ""
    while index < len(texts):
        marks = [mark for mark in ";|," if _separates(mark, texts, index, wanted, may_be_list)]
        separator = settled or _choose_separator(marks, texts[index:], wanted)
        cells, line_count = _first_record(texts[index:], separator)
        yield (numbers[index], cells), separator
        settled = separator if settled or count_filled(cells) > 1 else ""
        index += line_count


def _separates(mark: str, top: Sequence[str], index: int, wanted: Wanted, may_be_list: bool) -> bool:
    """A mark with a space after it is punctuation, unless the file's first line is a header that is typed so."""
    if not _is_spaced(mark, top[index]):
        return True
    if not wanted:  # With no names to know the header by, every row must be typed so.
        return all(_is_spaced(mark, line) for line in top[index:] if line.strip())
    if index or _SENTENCE_END.search(top[0]) or not names_all(_first_record(top, mark)[0], wanted):
        return False
    return not may_be_list or all(mark in line for line in top if line.strip())


def _is_spaced(mark: str, line: str) -> bool:
    """Whether a space follows the first `mark` that is outside quotation marks."""
    return _QUOTED.sub('""', line).partition(mark)[2].startswith(" ")


def _choose_separator(marks: Sequence[str], lines: Sequence[str], wanted: Wanted) -> str:
    splits = {mark: cells for mark in ("\t", *marks) if len(cells := _first_record(lines, mark)[0]) > 1}
    if "\t" in splits:
        return "\t"

    def fit(mark: str) -> tuple[bool, bool, int]:
        is_padded = not splits[mark][-1]  # A spreadsheet saves a title with empty cells after it.
        return is_padded, names_all(splits[mark], wanted), len(splits[mark])

    return max(splits, key=fit, default=_ONE_COLUMN)


def _first_record(lines: Sequence[str], separator: str) -> tuple[list[str], int]:
    """The first record's cells, and the number of lines that they take."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t")
    return next(reader), reader.line_num


def _is_quoted(lines: Iterable[str], separator: str) -> bool:
    """Whether quotation marks are CSV's. With tabs or one column they may be the text's own, and need not balance.

    They count as CSV's only if every one of them fits that reading.
    """
    if separator not in ("\t", _ONE_COLUMN):
        return True
    cell = f'(?:"(?:[^"]|"")*+"|[^"{separator}\r\n]*+)'
    well_formed = re.compile(f"{cell}(?:{separator}{cell})*+[\r\n]*")
    record: list[str] = []
    separators, quotes, length = None, 0, 0
    for line in lines:
        separators = line.count(separator) if separators is None else separators
        if not record and '"' not in line:
            continue
        record.append(line)
        quotes, length = quotes + line.count('"'), length + len(line)
        if quotes % 2 == 0:
            are_whole_rows = len(record) > 1 and separators and all(p.count(separator) == separators for p in record)
            if are_whole_rows or not well_formed.fullmatch("".join(record)):
                return False
            record, length = [], 0
        elif length > _LONGEST_CELL:
            return False
    return not record


def _split_csv(
    name: str, lines: Iterable[str], first_line: int, separator: str, strict: bool, skipinitialspace: bool = False
) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=skipinitialspace)
    line = first_line
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        fix = 'Inside a quoted cell, write " as "".'
        raise DataError(f"{name}, line {line}: a quoted cell does not end properly ({error}). {fix}") from error
