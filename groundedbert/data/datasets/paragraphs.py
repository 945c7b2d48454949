"""Unlabelled paragraphs, as real premises of several sentences."""

from pathlib import Path

from groundedbert.data.datasets.squad import read_questions
from groundedbert.data.files import DataFile
from groundedbert.errors import DataError
from groundedbert.tasks.builtin import ALL_TASKS


def read_paragraphs(source: Path) -> list[str]:
    """The passages of a SQuAD file (`.json`), or a text file's paragraphs with blank lines between them."""
    if ".json" in source.name.lower():
        passages = [question.context for question in read_questions(source, ALL_TASKS["squad2"])]
    else:
        passages = "\n".join(line.strip() for line in DataFile.at(source).lines()).split("\n\n")
    paragraphs = list(dict.fromkeys(" ".join(passage.split()) for passage in passages if passage.strip()))
    if not paragraphs:
        raise DataError(f"{source.name} has no paragraphs.")
    return paragraphs
