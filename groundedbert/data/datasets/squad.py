"""Questions on passages, in SQuAD's format."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from groundedbert.data.files import DataFile
from groundedbert.data.tables.formats import HUB_PREFIX, load_hub_dataset
from groundedbert.errors import DataError, InputError
from groundedbert.tasks.task import Task
from groundedbert.text.checks import check_text


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    start: int
    """Where the answer starts in the context, in characters."""


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    context: str
    answers: tuple[Answer, ...]
    """Empty if the context holds no answer."""
    article: str = ""


def read_questions(source: str | Path, task: Task) -> list[Question]:
    """Reads SQuAD's own JSON, or a data set on the hub."""
    on_hub = isinstance(source, str) and source.startswith(HUB_PREFIX)
    name = str(source) if on_hub else Path(source).name
    questions: list[Question] = []
    try:
        for question in _from_hub(str(source)) if on_hub else _from_file(DataFile.at(source)):
            _check(question, task)
            questions.append(question)
    except InputError as error:
        raise DataError(f"{name}, question {len(questions) + 1}: {error}") from error
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise DataError(f"{name} is not in SQuAD's format ({error!r}).") from error
    if not questions:
        raise DataError(f"{name} has no questions.")
    return questions


def _from_file(file: DataFile) -> Iterator[Question]:
    for article in json.loads(file.read_text())["data"]:
        for paragraph in article["paragraphs"]:
            for asked in paragraph["qas"]:
                answers = tuple(Answer(answer["text"], int(answer["answer_start"])) for answer in asked["answers"])
                yield Question(asked["question"], paragraph["context"], answers, article.get("title", ""))


def _from_hub(source: str) -> Iterator[Question]:
    record: Mapping[str, Any]
    for record in load_hub_dataset(source):
        answers = tuple(map(Answer, record["answers"]["text"], record["answers"]["answer_start"]))
        yield Question(record["question"], record["context"], answers, record.get("title", ""))


def _check(question: Question, task: Task) -> None:
    check_text(question.text, "question")
    check_text(question.context, "context")
    if not question.answers and not task.may_abstain:
        raise InputError(f"It has no answer, which {task.title} does not allow. Use the task squad2.", "required")
    for answer in question.answers:
        if not answer.text.strip() or answer.start < 0 or not question.context.startswith(answer.text, answer.start):
            raise InputError(f"The context does not have {answer.text[:40]!r} at character {answer.start}.", "invalid")
