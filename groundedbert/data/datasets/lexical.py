"""The word-level data sets that the probes use."""

import math
from dataclasses import dataclass
from pathlib import Path

from groundedbert.data.files import DataFile
from groundedbert.data.tables.formats import read_table
from groundedbert.data.tables.table import Wanted
from groundedbert.errors import DataError

_RATINGS = [("word",), ("conc.m", "concreteness")]
_WIC = [(name,) for name in ("sentence1", "sentence2", "start1", "start2", "label")]
_SAME_SENSE = dict.fromkeys(("1", "1.0", "true", "t"), True) | dict.fromkeys(("0", "0.0", "false", "f"), False)


@dataclass(frozen=True)
class SensePair:
    sentences: tuple[str, str]
    starts: tuple[int, int]
    """Where the word that they share starts in each sentence, in characters."""
    is_same: bool


def read_concreteness(file: Path) -> dict[str, float]:
    """Each single word's mean rating, from 1 (abstract) to 5 (concrete), from Brysbaert's data set."""
    ratings = {}
    for line, (word, rating) in _rows(file, _RATINGS):
        if word and len(word.split()) == 1:
            ratings[word.lower()] = value = _number(rating.replace(",", "."), file, line)
            if not 1 <= value <= 5:
                raise DataError(f"{file.name}, line {line}: the rating {rating} is not from 1 to 5.")
    return ratings


def read_wic(file: Path) -> list[SensePair]:
    """Reads the Word-in-Context data set, with SuperGLUE's columns."""
    pairs = []
    for line, (first, second, *starts, label) in _rows(file, _WIC):
        if label.lower() not in _SAME_SENSE:
            raise DataError(f"{file.name}, line {line}: the label {label!r} is not true, false, 1 or 0.")
        start1, start2 = (int(_number(start, file, line)) for start in starts)
        if not (0 <= start1 < len(first) and 0 <= start2 < len(second)):
            raise DataError(f"{file.name}, line {line}: a word's start lies outside its sentence.")
        pairs.append(SensePair((first, second), (start1, start2), _SAME_SENSE[label.lower()]))
    return pairs


def read_categories(folder: Path) -> dict[str, str]:
    """Word → category, from SemCat's file for each category. A word that is in several is left out."""
    files = sorted(file for file in folder.glob("*") if file.suffix.lower() == ".txt" and file.name[0] != ".")
    if len(files) < 2:
        raise DataError(f"{folder} is not a folder with a .txt file for each category, as SemCat's is.")
    found: dict[str, set[str]] = {}
    for file in files:
        for line in DataFile.at(file).lines():
            found.setdefault(line.strip().lower(), set()).add(file.stem)
    return {word: min(categories) for word, categories in found.items() if word and len(categories) == 1}


def _rows(file: Path, wanted: Wanted) -> list[tuple[int, list[str]]]:
    table, rows = read_table(file, wanted), []
    columns = list(map(table.require, wanted))
    for row in table.rows():
        if row.error:
            raise DataError(f"{file.name}, line {row.line}: {row.error}")
        rows.append((row.line, [row.cells[column].strip() for column in columns]))
    return rows


def _number(text: str, file: Path, line: int) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise DataError(f"{file.name}, line {line}: {text!r} is not a number.")
    return number
