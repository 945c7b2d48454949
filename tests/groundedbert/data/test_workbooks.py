import datetime

import openpyxl
import pytest

from groundedbert.data.files import DataFile
from groundedbert.data.sources import read_inputs
from groundedbert.data.workbooks import write_workbook
from groundedbert.errors import DataError
from groundedbert.tasks import COLA


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.active = 1
    return book, path


def test_a_sheet_with_a_title_gives_its_cells_as_shown(tmp_path):
    rows = [["Sentence"], [], ["ID", "Sentence", "When"], [7, "NA", datetime.date(2024, 2, 1)], [], [1.5, "Hi."]]
    book, path = workbook(tmp_path / "a.xlsx", [["notes"]], rows)
    book.worksheets[2]["A4"].number_format = "000"
    book.save(path)
    table = read_inputs(path, COLA).table
    assert table.columns == ("ID", "Sentence", "When")
    assert [(row.line, *row.cells) for row in table.rows()] == [(4, "007", "NA", "2024-02-01"), (6, "1.5", "Hi.", "")]


def test_two_fitting_sheets_or_too_much_content_are_refused(tmp_path):
    book, path = workbook(tmp_path / "a.xlsx", [["text"], ["a"]], [["text"], ["b"]])
    book.save(path)
    with pytest.raises(DataError, match="sheets Sheet1 and Sheet2"):
        read_inputs(path, COLA)
    with pytest.raises(DataError, match="more than the limit"):
        read_inputs(DataFile(path, "a.xlsx", most_bytes=100), COLA)


def test_written_text_stays_text(tmp_path):
    write_workbook(tmp_path / "a.xlsx", [["=1+1", "007", "0.25", "a\x01"]])
    (row,) = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert [(cell.value, cell.data_type) for cell in row] == [
        ("=1+1", "s"),
        ("007", "s"),
        (0.25, "n"),
        ("a\ufffd", "s"),
    ]
