"""Table files for tests, and a stand-in for a model's verdicts on them."""

import csv

import openpyxl

from groundedbert.data.tables.sources import Layout, read_inputs
from groundedbert.kinds.classifier.scored_files import ResultWriter
from groundedbert.kinds.classifier.scoring import ScoredRow, measure
from groundedbert.kinds.classifier.verdicts import Prediction
from groundedbert.tasks.builtin import COLA

VERDICT = Prediction("acceptable", {"acceptable": 0.75, "unacceptable": 0.25})
ADDED = ["label", "acceptable", "unacceptable", "error"]


def save_rows(path, rows, separator=","):
    """As a workbook or as delimited text, by the name's ending."""
    if path.suffix == ".xlsx":
        return save_sheets(path, Data=rows)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return path


def save_sheets(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def sentences(path, **layout):
    inputs = read_inputs(path, COLA, Layout(**layout))
    return [inputs.texts(row)[0] for row in inputs.table.rows()]


def save_result(path):
    """The download for a file, in which every row that can be read has `VERDICT`."""
    inputs = read_inputs(path, COLA)
    writer = ResultWriter(inputs, measure(inputs.table).width, truncate=False)
    scored = (ScoredRow(row, None if row.error else VERDICT, row.error or "") for row in inputs.table.rows())
    writer.save(result := path.with_name(f"scored{writer.suffix}"), scored)
    return result
