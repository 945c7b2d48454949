"""Opening an XLSX workbook, and reading its sheets in time that grows with the cells that they hold."""

import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import WorkSheetParser

from groundedbert.data.files import DataFile
from groundedbert.data.tables.table import (
    MOST_COLUMNS,
    SHEET_HEIGHT,
    require_few_blanks,
    require_few_cells,
    require_width,
)
from groundedbert.errors import DataError

# A sheet's XML is several times the size of its text.
_XML_OVERHEAD = 5


class WorkbookReader:
    """Reads with openpyxl's parser, because `iter_rows` fills each row up to its last formatted cell.

    That would be 16,384 cells for a blank row whose last cell has a border. A formula is read as the value that was
    saved with it.
    """

    def __init__(self, file: DataFile, workbook: Any) -> None:
        self._file, self.workbook = file, workbook
        self._blank_rows = self._cells = self._characters = 0
        self.column_settings: dict[str, dict[str, str]] = {}
        """The attributes of the current sheet's `col` elements, once its first row has been read."""

    def rows(self, sheet: Any, parse_dates: bool) -> Iterator[tuple[int, list[ReadOnlyCell | None]]]:
        """Every row down to the last that has a value, each as far as its last value.

        Without `parse_dates`, a date stays the number that the workbook stores.
        """
        last_line = 0
        for line, parsed in self._parse(sheet, parse_dates):
            filled = {cell["column"]: ReadOnlyCell(sheet, **cell) for cell in parsed if _is_filled(cell)}
            if not filled:
                continue
            if not last_line < line <= SHEET_HEIGHT:
                raise _unreadable(self._file, f"row {line} is out of place")
            self._require_limits(line - last_line - 1, filled)
            yield from ((blank_line, []) for blank_line in range(last_line + 1, line))
            yield line, [filled.get(column) for column in range(1, max(filled) + 1)]
            last_line = line

    def _require_limits(self, blank_rows: int, filled: dict[int, ReadOnlyCell]) -> None:
        """Gaps and repeated texts take no room in the file, so they are counted here, over all sheets."""
        require_width(self._file.name, max(filled))
        self._blank_rows += blank_rows
        self._cells += max(filled)
        self._characters += sum(len(str(cell.value)) for cell in filled.values())
        require_few_blanks(self._file.name, self._blank_rows)
        self._file.require_size(self._characters)
        if self._file.most_bytes:
            require_few_cells(self._file.name, self._cells)

    def _parse(self, sheet: Any, parse_dates: bool) -> Iterator[tuple[int, list[dict[str, Any]]]]:
        workbook = self.workbook
        dates = (workbook._date_formats, workbook._timedelta_formats) if parse_dates else (set(), set())
        with _blaming(self._file), sheet._get_source() as source:
            parser: Any = WorkSheetParser(source, sheet._shared_strings, True, workbook.epoch, *dates)
            self.column_settings = parser.column_dimensions
            for line, cells in parser.parse():
                parser.row_dimensions.clear()  # It would keep an entry for every row.
                if any(not 0 <= int(cell["style_id"] or 0) < len(workbook._cell_styles) for cell in cells):
                    raise ValueError(f"row {line} has a style that does not exist")
                yield line, cells


@contextmanager
def open_workbook(file: DataFile) -> Iterator[WorkbookReader]:
    with file.path.open("rb") as source:
        with _blaming(file):
            with zipfile.ZipFile(source) as archive:
                file.require_size(sum(member.file_size for member in archive.infolist()) // _XML_OVERHEAD)
            workbook = openpyxl.load_workbook(source, read_only=True, data_only=True, keep_links=False)
        with closing(workbook):
            yield WorkbookReader(file, workbook)


def _is_filled(cell: dict[str, Any]) -> bool:
    text = "" if cell["value"] is None else str(cell["value"])
    return bool(text.strip() if cell["column"] > MOST_COLUMNS else text)


@contextmanager
def _blaming(file: DataFile) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except Exception as error:  # A damaged workbook fails in the zip, the XML or openpyxl.
        raise _unreadable(file, error) from error


def _unreadable(file: DataFile, cause: object) -> DataError:
    return DataError(f"{file.name} is not a readable XLSX workbook ({cause}). Save it as XLSX, CSV or plain text.")
