"""A copy of a workbook, written a row at a time, in which one sheet's rows are changed."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.cell.read_only import ReadOnlyCell

from groundedbert.data.files import DataFile
from groundedbert.data.tables.xlsx import WorkbookReader, open_workbook

Edit = Callable[[Iterable[tuple[int, Sequence[Any]]]], Iterable[Sequence[Any]]]
"""From a sheet's numbered rows to the rows to write, which hold its cells and any new values."""


def copy_workbook(file: DataFile, target: Path, title: str, edit: Edit) -> None:
    """Every sheet keeps its values, their types and number formats, and its columns' widths."""
    copy = openpyxl.Workbook(write_only=True)
    with open_workbook(file) as reader:
        copy.epoch = reader.workbook.epoch
        for sheet in reader.workbook.worksheets:
            rows, written = reader.rows(sheet, parse_dates=False), copy.create_sheet(sheet.title)
            first = list(islice(rows, 1))
            _copy_widths(reader, written)
            numbered = chain(first, rows)
            for row in edit(numbered) if sheet.title == title else (cells for _, cells in numbered):
                written.append([_cell(written, item) for item in row])
            if sheet.title != title:
                written.sheet_state = sheet.sheet_state
            written.close()
    copy.active = copy.sheetnames.index(title)
    copy.save(target)


def _copy_widths(reader: WorkbookReader, sheet: Any) -> None:
    for letter, settings in reader.column_settings.items():
        if "width" in settings:
            column = sheet.column_dimensions[letter]
            column.min, column.max, column.width = settings["min"], settings["max"], settings["width"]


def _cell(sheet: Any, item: Any) -> Any:
    is_copied = isinstance(item, ReadOnlyCell)
    value = item.value if is_copied else item
    if value is None or value == "":
        return None
    if isinstance(value, str):
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        cell.data_type = "e" if is_copied and item.data_type == "e" else "s"  # Never a formula.
    elif type(value) in (int, float):
        cell = WriteOnlyCell(sheet, repr(value))  # openpyxl would round the number itself to 16 digits.
        cell.data_type = "n"
    else:
        cell = WriteOnlyCell(sheet, value)
    if is_copied and item.number_format != "General":
        cell.number_format = item.number_format
    return cell
