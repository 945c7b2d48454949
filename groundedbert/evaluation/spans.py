"""Answers that are spans of a passage, and SQuAD's scores for them."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import Any

from torch import Tensor
from torchmetrics.functional.text import squad

from groundedbert.data.datasets.squad import Question
from groundedbert.evaluation.outputs import in_batches
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.text.windows import Window, windows

_LONGEST_ANSWER = 30


def answer(model: GroundedBERTModel, questions: Sequence[Question]) -> list[str]:
    """Each question's answer, which is empty where a SQuAD 2.0 model finds none."""
    may_abstain = model.config.require_task().may_abstain
    views = [list(windows(model.tokenizer, question.text, question.context)) for question in questions]
    inputs = [window.tokens for view in views for window in view]
    logits = iter(in_batches(model, model.span_logits)(inputs, "Scoring"))
    spans = (best_span(view, list(islice(logits, len(view))), may_abstain) for view in views)
    return [question.context[span].strip() for question, span in zip(questions, spans, strict=True)]


def best_span(view: Sequence[Window], logits: Sequence[Tensor], may_abstain: bool) -> slice:
    """The best span in any of a passage's windows, or none if [CLS], meaning no answer, beats it in all of them."""
    best, span, none = -math.inf, slice(0), math.inf
    for window, rows in zip(view, logits, strict=True):
        none = min(none, float(rows[0].sum()))
        starts, ends = rows[window.first : window.first + len(window.offsets)].T
        scores = starts[:, None] + ends
        allowed = scores.new_ones(scores.shape).triu().tril(_LONGEST_ANSWER - 1).bool()
        start, end = divmod(int(scores.where(allowed, -math.inf).argmax()), len(ends))
        if scores[start, end] > best:
            best, span = float(scores[start, end]), slice(window.offsets[start][0], window.offsets[end][1])
    return slice(0) if may_abstain and none > best else span


def span_scores(questions: Sequence[Question], answers: Sequence[str]) -> dict[str, float]:
    """As in the official script, the right answer to a question that has none is the empty text."""
    given = [{"id": str(index), "prediction_text": text} for index, text in enumerate(answers)]
    gold: list[Any] = [
        {"id": str(index), "answers": {"text": [each.text for each in question.answers] or [""]}}
        for index, question in enumerate(questions)
    ]
    scores = {name: round(float(value) / 100, 4) for name, value in squad(given, gold).items()}
    return scores | {"examples": len(questions)}
