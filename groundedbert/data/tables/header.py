"""Which row of a delimited file or a sheet is the header.

The header is the first row or, if the file starts with titles (rows of one cell), the first row of several cells.
No other row is ever taken for it. Where another row may be the one that was meant, the user is asked.
"""

import re
from collections.abc import Sequence
from itertools import islice, product
from string import ascii_uppercase

from groundedbert.data.tables.table import Header, Layout, Record, Wanted, column_key, lacks_column, listed, trimmed
from groundedbert.errors import DataError

TOP_ROWS = 30
"""How many rows the titles and the header may take."""

_COLA_COLUMNS = ("source", "gold_label", "mark", "sentence")
_COLA_LABEL_AND_MARK = re.compile(r"[01]([.,]0)? [*?#%!]*")
_NUMBER_OR_SENTENCE = re.compile(r"[-+]?\d[\d.,]*|\S++\s++\S++\s.*[.!]", re.DOTALL)


class NoHeaderError(DataError):
    """The header does not name the wanted columns. In a workbook, another sheet's may."""


def find_header(name: str, top: Sequence[Record], wanted: Wanted, layout: Layout, may_be_list: bool = False) -> Header:
    """Finds the header in `top`: `TOP_ROWS` rows, from the first that is not blank or the one that the user has named.

    `may_be_list` says that the file, if it has no header, is one text on each line.
    """
    filled = [record for record in top if count_filled(record[1])]
    if not filled or (layout.header_row and filled[0][0] != layout.header_row):
        raise NoHeaderError(
            f"{name} has nothing in row {layout.header_row}." if layout.header_row else f"{name} is empty."
        )
    if layout.header_row:
        return _checked(name, filled[0], wanted, below=())
    line, cells = filled[0]
    as_list = Header(line, wanted[0][:1] if wanted else (), is_implied=True)
    if layout.header_row == 0:
        if may_be_list or (len(cells) == len(wanted) == 1 and not layout.columns):
            return as_list
        return Header(line, column_letters(max(len(row) for _, row in filled)), is_implied=True)
    if may_be_list and not (names_all(cells, wanted) or _is_cola_row(cells)):
        _refuse_rival(name, top, filled[0], wanted, own_row=0)
        return as_list

    if count_filled(cells) == 1 and not names_all(cells, wanted):
        wide = next((record for record in filled if count_filled(record[1]) > 1), None)
        # If that row holds data, it is no header. The table then has one column, with a note beside it.
        if wide and (_is_cola_row(wide[1]) or not _holds_data(wide[1])):
            line, cells = wide
    if _is_cola_row(cells):
        return Header(line, _COLA_COLUMNS, is_implied=True)
    header = _checked(name, (line, cells), wanted, below=[record for record in filled if record[0] > line])
    _refuse_rival(name, top, (line, cells), wanted, own_row=line)
    return header


def names_all(cells: Sequence[str], wanted: Wanted) -> bool:
    """Whether a row has a name for each wanted column. Where any names will do, no row stands out by them."""
    return bool(wanted) and _first_missing(cells, wanted) is None


def count_filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _first_missing(cells: Sequence[str], wanted: Wanted) -> Sequence[str] | None:
    keys = set(map(column_key, cells))
    return next((names for names in wanted if keys.isdisjoint(map(column_key, names))), None)


def _checked(name: str, record: Record, wanted: Wanted, below: Sequence[Record]) -> Header:
    missing = _first_missing(record[1], wanted)
    if missing is None:
        return Header(*record)
    fix = f"If row {record[0]} is not the header, set the header row option to the one that is, or to 0 for none."
    if likely := next((line for line, cells in below if looks_like_header(cells, wanted)), None):
        fix = f"If the header is row {likely}, set the header row option to {likely}."
    raise NoHeaderError(f"{name} {lacks_column(missing, record[1])} {fix}")


def _refuse_rival(name: str, top: Sequence[Record], first: Record, wanted: Wanted, own_row: int) -> None:
    """Refuses a file whose header may be a lower row: notes above a table can hold a column's name by chance."""
    rows = [first, *(record for record in top if record[0] > first[0])]
    widths = [count_filled(cells) for _, cells in rows]
    for index, (line, cells) in enumerate(rows[1:], 1):
        is_set_apart = widths[index - 1] == 0 or max(widths[:index]) == 1
        below = [width > 1 for width in widths[index + 1 :] if width]
        heads_a_table = widths[index] > 1 and sum(below) > len(below) / 2
        if is_set_apart and heads_a_table and looks_like_header(cells, wanted):
            own = f"row {own_row} ({listed(first[1])})" if own_row else "missing"
            raise DataError(
                f"The header of {name} could be {own} or row {line} ({listed(cells)}). "
                f"Set the header row option to {own_row} or {line}."
            )


def looks_like_header(cells: Sequence[str], wanted: Wanted) -> bool:
    return names_all(cells, wanted) and not _holds_data(cells)


def _holds_data(cells: Sequence[str]) -> bool:
    return any(_NUMBER_OR_SENTENCE.fullmatch(cell.strip()) for cell in cells)


def _is_cola_row(cells: Sequence[str]) -> bool:
    """CoLA's own files have no header. Their rows are a source, 1 or 0, a mark such as *, and the sentence."""
    return len(trimmed(cells)) >= 4 and bool(_COLA_LABEL_AND_MARK.fullmatch(f"{cells[1].strip()} {cells[2].strip()}"))


def column_letters(count: int) -> list[str]:
    """A spreadsheet's names for its columns."""
    names = ("".join(letters) for length in (1, 2, 3) for letters in product(ascii_uppercase, repeat=length))
    return list(islice(names, count))
