"""The word-level data sets that the probes use."""

from dataclasses import dataclass
from pathlib import Path

from groundedbert.data.files import DataFile
from groundedbert.data.tables.formats import read_table
from groundedbert.data.tables.table import parse_number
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
    table, ratings = read_table(file, _RATINGS), {}
    columns = list(map(table.require, _RATINGS))
    for row in table.rows():
        with table.reading(row):
            word, rating = (row.cells[column].strip() for column in columns)
            if len(word.split()) == 1:
                ratings[word.lower()] = value = parse_number(rating, "rating")
                if not 1 <= value <= 5:
                    raise DataError(f"The rating {rating} is not from 1 to 5.")
    return ratings


def read_wic(file: Path) -> list[SensePair]:
    """Reads the Word-in-Context data set, with SuperGLUE's columns."""
    table, pairs = read_table(file, _WIC), []
    columns = list(map(table.require, _WIC))
    for row in table.rows():
        with table.reading(row):
            first, second, *starts, label = (row.cells[column].strip() for column in columns)
            if label.lower() not in _SAME_SENSE:
                raise DataError(f"The label {label!r} is not true, false, 1 or 0.")
            start1, start2 = (int(parse_number(start, "start")) for start in starts)
            if not (0 <= start1 < len(first) and 0 <= start2 < len(second)):
                raise DataError("A word's start lies outside its sentence.")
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
