"""A prediction in plain words."""

from dataclasses import dataclass
from typing import Self

from groundedbert.kinds.classifier.verdicts import Prediction
from groundedbert.tasks.task import Task

_SURE = 0.85
_LIKELY = 0.65


@dataclass(frozen=True)
class Bar:
    label: str
    probability: float

    @property
    def percent(self) -> str:
        """Never 0% or 100%, because no model is that certain."""
        if self.probability < 0.01:
            return "<1%"
        return ">99%" if self.probability > 0.99 else f"{self.probability:.0%}"


@dataclass(frozen=True)
class Verdict:
    label: str
    headline: str
    unsure: bool
    bars: tuple[Bar, ...]
    truncated: bool

    @property
    def tone(self) -> str:
        return "unsure" if self.unsure else self.label

    @property
    def summary(self) -> str:
        return f"{self.label}, {next(bar.percent for bar in self.bars if bar.label == self.label)}"

    @classmethod
    def of(cls, task: Task, prediction: Prediction) -> Self:
        claim = next(label.claim for label in task.labels if label.name == prediction.label)
        confidence = prediction.probabilities[prediction.label]
        hedge = "" if confidence >= _SURE else "probably " if confidence >= _LIKELY else "possibly "
        subject = "text" if len(task.fields) == 1 else "pair"
        headline = claim.format(hedge) if claim else f"This {subject} is {hedge}“{prediction.label}”."
        bars = tuple(Bar(*item) for item in prediction.probabilities.items())
        return cls(prediction.label, headline, confidence < _LIKELY, bars, prediction.truncated)
