import csv
import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.utils.datetime import MAC_EPOCH

from groundedbert.data.tables.sources import read_inputs
from groundedbert.errors import DataError
from groundedbert.kinds.classifier import scoring
from groundedbert.tasks.builtin import COLA
from tests.tables import ADDED, save_result, save_rows, save_sheets

CELLS = st.text('a1 é,;|"\r\n', max_size=6).map(lambda text: f" x{text}")


def read_back(path, separator=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


@given(rows=st.lists(st.lists(CELLS, min_size=2, max_size=2) | st.just([])), separator=st.sampled_from(",;|\t"))
def test_a_download_keeps_the_cells_the_separator_and_each_rows_place(tmp_path_factory, rows, separator):
    rows = [["Essays", ""], [], ["id", "text"], ["007", "Hi."], *rows]
    result = read_back(save_result(save_rows(tmp_path_factory.mktemp("csv") / "a.csv", rows, separator)), separator)
    verdict = ["acceptable", *(["0,750000", "0,250000"] if separator == ";" else ["0.750000", "0.250000"]), ""]
    assert result == [*rows[:2], rows[2] + ADDED, *(row and row + verdict for row in rows[3:])]


def test_a_row_with_too_many_cells_keeps_them_and_the_verdicts_stay_in_line(tmp_path):
    (file := tmp_path / "a.csv").write_text("label,input_label,text\n1,1,Well, yes.\n1,1,No.\n")
    header, long, short = read_back(save_result(file))
    assert header == ["input_input_label", "input_label", "text", "", *ADDED]
    assert (long[2:5], short[2:5]) == (["Well", " yes.", ""], ["No.", "", "acceptable"])
    assert "4 cells, but the header has 3" in long[-1]


def test_a_file_without_a_header_gets_one(tmp_path):
    (file := tmp_path / "a.txt").write_text("Well, yes.\n\n=1+1\n")
    assert [row[:2] for row in read_back(save_result(file))] == [
        ["sentence", "label"],
        ["Well, yes.", "acceptable"],
        [],
        ["'=1+1", "acceptable"],
    ]


def test_a_workbooks_cells_keep_their_values_types_formats_and_places(tmp_path):
    rows = [
        [None, "Essays"],
        [],
        ["Section", "When", "Share", "Done", "Text"],
        ["1.10", datetime.datetime(2024, 3, 5, 10, 30), 1 / 3, True, "It rains."],
        [],
        ["007", datetime.time(9, 15), 9876543210123, "#N/A", "=1+1", None, "check this"],
    ]
    book = openpyxl.load_workbook(file := save_sheets(tmp_path / "a.xlsx", Key=[["By", "me"]], Data=rows))
    book.epoch, book["Data"]["C4"].number_format, book["Data"]["E6"].data_type = MAC_EPOCH, "0.0%", "s"
    book["Data"].column_dimensions["B"].width = 22
    book.save(file)
    original, result = openpyxl.load_workbook(file), openpyxl.load_workbook(save_result(file))
    for sheet in original:
        for cell in (cell for row in sheet for cell in row):
            copy = result[sheet.title][cell.coordinate]
            assert (copy.value, copy.data_type, copy.number_format) == (cell.value, cell.data_type, cell.number_format)
    verdict, blank = ("acceptable", 0.75, 0.25, None), (None,) * 4
    assert list(result.active.iter_rows(min_row=3, min_col=8, values_only=True)) == [(*ADDED,), verdict, blank, verdict]
    assert result.active.column_dimensions["B"].width == 22


def test_short_rows_count_as_wide_as_the_download_makes_them(tmp_path, monkeypatch):
    monkeypatch.setattr("groundedbert.data.tables.table._MOST_CELLS", 100)
    file = save_rows(tmp_path / "a.csv", [["text", *map(str, range(49))], *[["Hi."]] * 3])
    with pytest.raises(DataError, match="limit of 100 cells"):
        scoring.measure(read_inputs(file, COLA).table, most_rows=10)


def test_endless_blank_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("groundedbert.data.tables.table.SHEET_HEIGHT", 50)
    (file := tmp_path / "a.txt").write_text("Hi." + "\n" * 100)
    with pytest.raises(DataError, match="more than 50 blank rows"):
        scoring.measure(read_inputs(file, COLA).table)
