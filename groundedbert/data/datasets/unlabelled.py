"""Unlabelled sentences and paragraphs, as material for examples that are made by rule."""

import re
from pathlib import Path

from groundedbert.data.datasets.captions import read_photos
from groundedbert.data.datasets.squad import read_questions
from groundedbert.data.files import DataFile
from groundedbert.data.tables.formats import read_table
from groundedbert.errors import DataError
from groundedbert.tasks.builtin import SQUAD2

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


def read_paragraphs(source: Path) -> list[str]:
    """The passages of a SQuAD file (`.json`), or a text file's paragraphs with blank lines between them."""
    if ".json" in source.name.lower():
        passages = [question.context for question in read_questions(source, SQUAD2)]
    else:
        passages = "\n".join(line.strip() for line in DataFile.at(source).lines()).split("\n\n")
    paragraphs = list(dict.fromkeys(" ".join(passage.split()) for passage in passages if passage.strip()))
    if not paragraphs:
        raise DataError(f"{source.name} has no paragraphs.")
    return paragraphs
