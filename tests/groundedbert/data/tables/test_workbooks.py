import datetime

import openpyxl
import pytest
from openpyxl.styles import Font

from groundedbert.data.files import DataFile
from groundedbert.data.tables.sources import read_inputs
from groundedbert.data.tables.xlsx import open_workbook
from groundedbert.errors import DataError
from groundedbert.tasks.builtin import COLA
from tests.tables import save_rows, save_sheets, sentences


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.xlsx"


def test_a_sheet_with_a_title_gives_its_cells_as_shown(path):
    rows = [["Essays"], [], ["ID", "Sentence", "When"], [7, "NA", datetime.date(2024, 2, 1)], [], [1.5, "Hi."]]
    book = openpyxl.load_workbook(save_sheets(path, Notes=[["notes"]], Data=rows))
    book["Data"]["A4"].number_format = "000"
    book.save(path)
    table = read_inputs(path, COLA).table
    assert table.columns == ("ID", "Sentence", "When")
    assert [(row.line, *row.cells) for row in table.rows()] == [(4, "007", "NA", "2024-02-01"), (6, "1.5", "Hi.", "")]


def test_escaped_characters_are_read_as_themselves(path):
    assert sentences(save_rows(path, [["text"], ["It_x000D_\nrains."]])) == ["It\r\nrains."]


def test_a_glossary_or_a_hidden_sheet_is_not_a_second_table(path):
    glossary = [["Column", "Meaning"], ["sentence", "What was written"]]
    book = openpyxl.load_workbook(save_sheets(path, Key=glossary, Data=[["text"], ["a"]], Old=[["text"], ["b"]]))
    book["Old"].sheet_state = "hidden"
    book.save(path)
    assert sentences(path) == ["a"]


def test_among_several_sheets_the_user_chooses(path):
    save_sheets(path, One=[["text"], ["a"]], Two=[["text"], ["b"]])
    with pytest.raises(DataError, match=r"sheets One, Two\. Say which to read with the sheet option"):
        sentences(path)
    assert sentences(path, sheet="two") == ["b"]
    with pytest.raises(DataError, match=r"no sheet named Three\. It has: One, Two"):
        sentences(path, sheet="Three")
    with pytest.raises(DataError, match=r"The sheet One .* It has: text.* The sheet Two"):
        sentences(path, columns=["mine"])


def test_too_much_content_is_refused(path):
    save_rows(path, [["text"], ["a", *[None] * 1000, "far away"]])
    with pytest.raises(DataError, match="more than the limit of 1,000 columns"):
        sentences(path)
    with pytest.raises(DataError, match="holds more than the limit"):
        read_inputs(DataFile(path, "a.xlsx", most_bytes=100), COLA)


def test_blank_cells_in_the_last_column_are_not_filled_in(path):
    book = openpyxl.load_workbook(save_rows(path, [["text"], ["a"]]))
    for line in range(1, 200):
        book.active.cell(line, 16384, " " if line % 2 else None).font = Font(bold=True)
    book.active["A100"] = "b"
    book.save(path)
    with open_workbook(DataFile.at(path)) as reader:
        assert sum(len(cells) for _, cells in reader.rows(reader.workbook.active, parse_dates=True)) == 3
    assert sentences(path) == ["a", "b"]


def test_gaps_count_over_all_sheets(path, monkeypatch):
    monkeypatch.setattr("groundedbert.data.tables.table.SHEET_HEIGHT", 50)
    far_down = [*[[]] * 40, ["x"]]
    assert sentences(save_sheets(path, One=far_down, Data=[["text"], ["a"]])) == ["a"]
    with pytest.raises(DataError, match="more than 50 blank rows"):
        sentences(save_sheets(path, One=far_down, Two=far_down, Data=[["text"], ["a"]]))


def test_a_repeated_text_counts_each_time(path):
    save_rows(path, [["text"], *[["a" * 30_000]] * 10])
    with pytest.raises(DataError, match="holds more than the limit"):
        read_inputs(DataFile(path, "a.xlsx", most_bytes=200_000), COLA)
