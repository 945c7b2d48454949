"""Excel's XLSX, read and written a row at a time."""

import datetime
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from groundedbert.data.files import DataFile
from groundedbert.data.table import TITLE_LINES, Table, Wanted, is_header, no_header
from groundedbert.errors import DataError

# A sheet's XML is several times the size of its text.
_XML_OVERHEAD = 5
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,8})(\.\d{1,6})?")


def read_workbook(file: DataFile, wanted: Wanted) -> Table:
    """The one sheet that has the wanted header."""
    found = []
    with _open(file) as workbook:
        for sheet in workbook.worksheets:
            headers = [record for record in islice(_records(sheet), TITLE_LINES) if is_header(record[1], wanted)]
            # A title can be the very word that names a column, so a row of several names goes first.
            if header := min(headers, key=lambda record: sum(map(bool, record[1])) == 1, default=None):
                found.append((sheet.title, *header))
    if not found:
        raise no_header(file.name, wanted)
    if len(found) > 1:
        raise DataError(f"{file.name} has such a table in the sheets {found[0][0]} and {found[1][0]}. Keep one.")
    title, line, columns = found[0]

    def records() -> Iterator[tuple[int, list[str]]]:
        with _open(file) as workbook:
            yield from islice(_records(workbook[title]), line, None)

    return Table.of(file.name, columns, records)


def write_workbook(path: Path, rows: Iterable[Sequence[str]]) -> None:
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("Verdicts")

    def cell(text: str) -> Any:
        if _PLAIN_NUMBER.fullmatch(text):
            return float(text)
        written = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", text))
        written.data_type = "s"  # Never a formula.
        return written if text else None

    for row in rows:
        sheet.append([cell(text) for text in row])
    workbook.save(path)


@contextmanager
def _open(file: DataFile) -> Iterator[openpyxl.Workbook]:
    try:
        with zipfile.ZipFile(file.path) as archive:
            file.require_size(sum(member.file_size for member in archive.infolist()) // _XML_OVERHEAD)
        with file.path.open("rb") as source, closing(openpyxl.load_workbook(source, True, data_only=True)) as workbook:
            yield workbook
    except DataError:
        raise
    except Exception as error:  # A damaged workbook fails in the zip, the XML or openpyxl.
        raise DataError(f"{file.name} is not a readable XLSX workbook ({error}). Save it as XLSX or CSV.") from error


def _records(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # Some programs declare a size that is wrong.
    return ((line, [_text(cell) for cell in row]) for line, row in enumerate(sheet.iter_rows(), 1))


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, int) and set(cell.number_format) == {"0"}:  # Shown with leading zeros, as 007.
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)
