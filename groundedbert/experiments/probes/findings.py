"""A measure's value for each representation, with bootstrap intervals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from groundedbert.experiments.probes.representations import CHECKPOINT, PLAIN

Items = NDArray[Any]

_RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, resampled: Items) -> Self:
        """`value`, with the interval that holds the middle 95% of its resampled values."""
        return cls(float(value), *map(float, np.nanpercentile(resampled, [2.5, 97.5])))


@dataclass(frozen=True)
class Finding:
    title: str
    items: int
    estimates: dict[str, Estimate]
    gain: Estimate | None
    """The checkpoint's value less the plain encoder's, computed on the same resamples."""


def measure(
    title: str, outcomes: Mapping[str, Items], truth: Items | None = None, statistic: Callable[..., Any] | None = None
) -> Finding:
    """`outcomes` has a number for each item. The measure is `statistic(truth, outcomes)`, or else their mean."""
    count = len(next(iter(outcomes.values())))
    samples = [np.arange(count), *np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))]

    def values(items: Items) -> Items:
        if truth is None or statistic is None:
            return np.array([items[sample].mean() for sample in samples])
        return np.array([statistic(truth[sample], items[sample]) for sample in samples])

    drawn = {name: values(items) for name, items in outcomes.items()}
    gain = drawn[CHECKPOINT] - drawn[PLAIN] if PLAIN in drawn else None
    estimates = {name: Estimate.of(each[0], each[1:]) for name, each in drawn.items()}
    return Finding(title, count, estimates, None if gain is None else Estimate.of(gain[0], gain[1:]))
