"""Opening a table: a file of any supported format, or a data set on the hub."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from groundedbert.data.files import DataFile
from groundedbert.data.tables.delimited import read_delimited
from groundedbert.data.tables.json_tables import read_json
from groundedbert.data.tables.table import USUAL, Layout, Row, Table, Wanted
from groundedbert.errors import DataError

HUB_PREFIX = "hub:"
Source = str | Path | DataFile

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "is an XLS or DOC file, or has a password. Save it as XLSX, CSV or plain text.",
    b"%PDF-": "is a PDF, not plain text. Copy its sentences into a text file, one on each line.",
    **dict.fromkeys((b"\xff\xd8\xff", b"\x89PNG"), "is a picture, not a table or plain text."),
}
_MARKUP = re.compile(r"\s*(\{\\rtf|<\?xml|<!doctype html|<html|<table)", re.IGNORECASE)
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"|\s*[\[{]\s*$|\s*\[\s*\{\s*$')


def read_table(source: Source, wanted: Wanted, layout: Layout = USUAL) -> Table:
    """The format is told from the file's content first, and then from its name."""
    if isinstance(source, str) and source.startswith(HUB_PREFIX):
        return _read_hub(source)
    file = source if isinstance(source, DataFile) else DataFile.at(source)
    if file.starts_with(b"PK\x03\x04"):
        from groundedbert.data.tables.workbooks import read_workbook

        return read_workbook(file, wanted, layout)
    for signature, refusal in _OTHER_FORMATS.items():
        if file.starts_with(signature):
            raise DataError(f"{file.name} {refusal}")
    if layout.sheet:
        raise DataError(f"{file.name} is not a workbook, so it has no sheet named {layout.sheet}.")
    file.require_text_size()
    first = next(filter(str.strip, file.lines()), None)
    if first is None:
        raise DataError(f"{file.name} is empty.")
    if _MARKUP.match(first):
        raise DataError(f"{file.name} is RTF, HTML or XML, not plain text. Save it as plain text, CSV or XLSX.")
    if file.suffix in (".jsonl", ".ndjson", ".json") or _JSON.match(first):
        return read_json(file, wanted, first.strip())
    return read_delimited(file, wanted, layout)


def load_hub_dataset(source: str) -> Any:
    """`hub:ID[:CONFIG]:SPLIT`, such as `hub:nyu-mll/glue:cola:train`."""
    from datasets import load_dataset

    *name, split = source.removeprefix(HUB_PREFIX).split(":", 2)
    if not name:
        raise DataError(f"Name a split too, as in {source}:train.")
    try:
        return load_dataset(*name, split=split)
    except Exception as error:  # datasets has no base class for its errors.
        raise DataError(f"Cannot load the data set {source}: {error}") from error


def _read_hub(source: str) -> Table:
    from datasets import ClassLabel

    dataset = load_hub_dataset(source)

    def cell(column: str, value: object) -> str:
        feature = dataset.features[column]
        if isinstance(feature, ClassLabel) and isinstance(value, int):
            return feature.names[value] if value >= 0 else "-"
        return "" if value is None else str(value)

    def rows() -> Iterator[Row]:
        return (Row(line, tuple(cell(*item) for item in record.items())) for line, record in enumerate(dataset, 1))

    return Table(source, tuple(dataset.features), rows)
