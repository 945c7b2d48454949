"""Working out which columns of a user's own table hold the texts and the label, from their names and their cells.

Whatever is in doubt is refused, and the user names the columns instead.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from groundedbert.data.tables.table import Row, Table, column_key
from groundedbert.tasks.own import MOST_LABELS
from groundedbert.tasks.task import label_key

LABEL_NAMES = ("gold_label", "label", "labels", "gold", "acceptability", "class")
_WHOLE_INPUT_NAMES = ("text", "review", "message", "comment", "tweet", "post", "email", "utterance")
"""Beside a column with such a name, a second column of text may as well be a remark as the other half of a pair."""
TEXT_NAMES = (
    *_WHOLE_INPUT_NAMES,
    *"text_pair sentence question answer premise hypothesis query content body description".split(),
    *(f"{name}{suffix}" for name in ("text", "sentence", "question") for suffix in "12ab"),
)
_NOTE_NAMES = ("note", "notes", "remark", "remarks")
_BOOKKEEPING = re.compile(
    r"|unnamed: \d+|#|no\.?|row|idx|index|uuid|(.*[\W_])?id|url|date|time(stamp)?|author|user|annotator|source|split",
    re.IGNORECASE,
)
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d.,:/ T-]*Z?")
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}")
_WORDS_IN_PROSE = 3


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    cells: Sequence[str]
    """Its cells in a sample of rows, without the blank ones."""
    rows: int
    """The size of that sample."""

    def is_named(self, *names: str) -> bool:
        return column_key(self.name) in map(column_key, names)

    @cached_property
    def values(self) -> Counter[str]:
        return Counter(map(label_key, self.cells))

    @property
    def repeats(self) -> bool:
        """Whether most cells have a value that another cell has too, as labels do and ids do not."""
        return 2 * sum(count for count in self.values.values() if count > 1) > len(self.cells)

    @property
    def may_be_labels(self) -> bool:
        return 2 <= len(self.values) <= MOST_LABELS and self.repeats and not all(map(_DATE.match, self.cells))

    @property
    def is_worded(self) -> bool:
        """Whether it has something other than a number or a date in most rows."""
        return 2 * sum(not _NUMBER_OR_DATE.fullmatch(cell) for cell in self.cells) > self.rows

    @property
    def is_text(self) -> bool:
        """Whether its name or the length of its cells says that it holds text, and not a short value."""
        words = sum(len(cell.split()) for cell in self.cells)
        return self.is_named(*TEXT_NAMES) or words >= _WORDS_IN_PROSE * len(self.cells) > 0

    @property
    def is_bookkeeping(self) -> bool:
        return bool(_BOOKKEEPING.fullmatch(self.name))


def sample_columns(table: Table, rows: Sequence[Row]) -> list[Column]:
    rows = [row for row in rows if not row.error]
    return [
        Column(index, name, [cell for row in rows if (cell := row.cells[index].strip())], len(rows))
        for index, name in enumerate(table.columns)
    ]


def find_labels(columns: Sequence[Column], task_name: str) -> Column | None:
    """The column that is named after the task, or has a label's usual name, or is the only one that fits."""
    fitting = [column for column in columns if column.may_be_labels and not column.is_named(*_NOTE_NAMES)]
    fitting = [column for column in fitting if not column.is_text] or fitting
    named = [column for column in fitting if column.is_named(task_name)]
    named += [column for name in LABEL_NAMES for column in columns if column.is_named(name)]
    if named:
        return named[0]
    fitting = [column for column in fitting if not (column.is_bookkeeping or column.is_named(*TEXT_NAMES))]
    # Texts can repeat too, but they vary more than their labels do.
    most = max((len(column.values) for column in columns if column.is_worded), default=0)
    fitting = [column for column in fitting if not column.is_text or len(column.values) < most]
    return fitting[0] if len(fitting) == 1 else None


def find_texts(columns: Sequence[Column]) -> list[Column]:
    """The one or two columns that are plainly the input, or none."""
    if len(pair := [column for name in ("text", "text_pair") for column in columns if column.is_named(name)]) == 2:
        return pair
    worded = [column for column in columns if column.is_worded]
    texts = [column for column in worded if column.is_text and not column.is_named(*_NOTE_NAMES)]
    texts = texts or [column for column in worded if not column.is_bookkeeping]
    is_pair = len(texts) == 2 and not any(column.is_named(*_WHOLE_INPUT_NAMES, *_NOTE_NAMES) for column in texts)
    return texts if len(texts) == 1 or is_pair else []
