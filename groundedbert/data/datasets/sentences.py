"""Unlabelled sentences, as material for examples that are made by rule."""

import re
from pathlib import Path

from groundedbert.data.datasets.captions import read_photos
from groundedbert.data.tables.formats import read_table

_COLUMNS = ("sentence", "text", "premise", "hypothesis", "sentence1", "sentence2", "question1", "question2")
_SPACE_BEFORE_MARK = re.compile(r" (?=[.,;:!?]|'s\b|n't\b)")


def read_sentences(source: Path) -> list[str]:
    """A file's sentences, premises and hypotheses, or the training captions of a folder of photos, each once."""
    if source.is_dir():
        captions = (caption for photo in read_photos(source, "train") for caption in photo.captions)
        sentences = [_SPACE_BEFORE_MARK.sub("", caption) for caption in captions]
    else:
        table = read_table(source, [_COLUMNS])
        columns = {table.require(_COLUMNS), *(table.find([name]) for name in _COLUMNS)}
        sentences = [cell for row in table.rows() for index, cell in enumerate(row.cells) if index in columns]
    return list(dict.fromkeys(filter(None, map(str.strip, sentences))))
