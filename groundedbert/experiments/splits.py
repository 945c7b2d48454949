"""The data that a run trains on, and the data that it is scored on."""

import random
from pathlib import Path

from groundedbert.data.datasets.examples import Example
from groundedbert.data.datasets.labelled import Labelled, read_labelled
from groundedbert.data.datasets.squad import Question, read_questions
from groundedbert.errors import DataError
from groundedbert.experiments.grid import Run
from groundedbert.tasks.builtin import ALL_TASKS, SQUAD2

_SCORED_ARTICLES = 5


def read_splits(run: Run, data: Path) -> tuple[Labelled, Labelled]:
    train, dev = (read_labelled(data / name, ALL_TASKS[run.task]) for name in (run.train, run.dev))
    if run.articles:
        questions = read_questions(data / run.articles, SQUAD2)
        scored = set(sorted({question.article for question in questions})[::_SCORED_ARTICLES])
        for_dev = {_asked(question) for question in questions if question.article in scored}
        for_train = {_asked(question) for question in questions if question.article not in scored}
        # A question that is asked on both sides, or in no article, could be a leak.
        train = [item for item in train if _asked(item) in for_train and _asked(item) not in for_dev]
        dev = [item for item in dev if _asked(item) in for_dev and _asked(item) not in for_train]
        if not (train and dev):
            raise DataError(f"{run.articles} has too few of the {run.task} questions to split them by article.")
    return train, random.Random(0).sample(dev, min(len(dev), run.dev_limit or len(dev)))


def _asked(item: Question | Example) -> str:
    return (item.text if isinstance(item, Question) else item.texts[0]).strip()
