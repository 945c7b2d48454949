"""The table in an XLSX workbook."""

import datetime
from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import Any

from openpyxl.utils.escape import unescape

from groundedbert.data.files import DataFile
from groundedbert.data.tables.header import TOP_ROWS, NoHeaderError, find_header
from groundedbert.data.tables.table import Grid, Header, Layout, Record, Table, Wanted, listed, trimmed
from groundedbert.data.tables.xlsx import WorkbookReader, open_workbook
from groundedbert.errors import DataError

_SHEETS_IN_A_MESSAGE = 3


def read_workbook(file: DataFile, wanted: Wanted, layout: Layout) -> Table:
    """The one sheet whose header names the wanted columns."""
    headers: dict[str, Header] = {}
    refusals = []
    with open_workbook(file) as reader:
        sheets = _candidates(file, reader.workbook.worksheets, layout.sheet)
        for sheet in sheets:
            name = f"the sheet {sheet.title} of {file.name}" if len(sheets) > 1 else file.name
            records = islice(_records(reader, sheet), (layout.header_row or 1) - 1, None)
            top = list(islice(dropwhile(lambda record: not trimmed(record[1]), records), TOP_ROWS))
            try:
                headers[sheet.title] = find_header(name, top, wanted, layout)
            except NoHeaderError as error:
                refusals.append(str(error).replace("the sheet", "The sheet", len(sheets) > 1))
    if not headers:
        raise NoHeaderError(" ".join(refusals[:_SHEETS_IN_A_MESSAGE]) or f"{file.name} has no visible sheet.")
    if len(headers) > 1:
        names = listed(list(headers))
        raise DataError(f"{file.name} has such a table in the sheets {names}. Say which to read with the sheet option.")
    ((title, header),) = headers.items()

    def all_records() -> Iterator[Record]:
        with open_workbook(file) as reader:
            yield from _records(reader, reader.workbook[title])

    return Table.of(Grid(file, header, all_records, sheet=title))


def _candidates(file: DataFile, sheets: list[Any], chosen: str) -> list[Any]:
    if not chosen:
        return [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    if named := [sheet for sheet in sheets if sheet.title.strip().casefold() == chosen.strip().casefold()]:
        return named
    raise DataError(f"{file.name} has no sheet named {chosen}. It has: {listed([sheet.title for sheet in sheets])}.")


def _records(reader: WorkbookReader, sheet: Any) -> Iterator[Record]:
    for line, cells in reader.rows(sheet, parse_dates=True):
        yield line, ["" if cell is None else _text(cell) for cell in cells]


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return unescape(value)  # XLSX spells a carriage return as _x000D_.
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, int) and set(cell.number_format) == {"0"}:  # Shown with leading zeros, as 007.
        return str(value).zfill(len(cell.number_format))
    return str(value)
