"""What the Hugging Face and TEI formats share: an answer is a ranking of the labels, and a long text is cut."""

import math
from collections.abc import Callable, Iterable
from typing import Annotated

from pydantic import BaseModel, Field, RootModel

from groundedbert.kinds.classifier.verdicts import Prediction

_TRUNCATED_HEADER = "X-Truncated"
_TRUNCATES = (
    f"By default the end of an overlong text is cut, and the header {_TRUNCATED_HEADER} says so. false refuses it."
)
Truncates = Annotated[bool | None, Field(description=_TRUNCATES)]

_FUNCTIONS: dict[str, Callable[[Prediction], Iterable[float]]] = {
    "softmax": lambda verdict: verdict.probabilities.values(),
    "sigmoid": lambda verdict: ((1 + math.tanh(logit / 2)) / 2 for logit in verdict.logits),
    "none": lambda verdict: verdict.logits,
}


class LabelScore(BaseModel):
    label: str
    score: float


class Ranking(RootModel[list[LabelScore]]):
    """The labels, best first."""


def ranked(verdict: Prediction, function: str, most: int | None = None) -> Ranking:
    """`function` names the way in which logits become scores."""
    scores = sorted(zip(verdict.probabilities, _FUNCTIONS[function](verdict), strict=True), key=lambda item: -item[1])
    return ranking(scores[:most])


def ranking(scores: Iterable[tuple[str, float]]) -> Ranking:
    return Ranking([LabelScore(label=label, score=score) for label, score in scores])


def truncation_headers(were_cut: Iterable[bool]) -> dict[str, str]:
    """These formats' bodies have no place to say that an input was cut, so headers say it.

    `InferenceClient` hides headers from its caller, but it logs X-HF-Warning.
    """
    indices = ", ".join(str(index) for index, was_cut in enumerate(were_cut) if was_cut)
    warning = f"truncated; The end of a text was cut to fit the model. Inputs that were cut, counted from 0: {indices}."
    return {_TRUNCATED_HEADER: "true", "X-HF-Warning": warning} if indices else {}
