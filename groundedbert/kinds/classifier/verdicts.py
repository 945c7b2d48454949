"""From one batch of tokens to its verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.engines.engine import Engine
from groundedbert.errors import EngineError
from groundedbert.text.tokenizer import Tokenizer, Tokens

Logits = NDArray[np.float32]
LOGIT_PARTS = "logit_parts"
"""The network's output, [batch, 2, labels]: the textual and the visual part of each logit."""
# Two logits that are closer than this are a near tie. It is several times the most that padding has moved a logit.
_NEAR_TIE = 0.125


@dataclass(frozen=True, slots=True)
class Prediction:
    label: str
    probabilities: dict[str, float]
    truncated: bool = False
    logits: Sequence[float] = field(default=(), repr=False)
    """Calibrated, in the order of `probabilities`."""
    visual: Sequence[float] = field(default=(), repr=False)
    """The part of each logit that comes from the visual embedding."""


Outcome = Prediction | None
"""None where the engine failed."""


def require_all(outcomes: Sequence[Outcome]) -> list[Prediction]:
    verdicts = [outcome for outcome in outcomes if outcome]
    if len(verdicts) < len(outcomes):
        raise EngineError(outcomes.index(None) if len(outcomes) > 1 else None)
    return verdicts


def softmax(logits: Logits, temperature: float) -> NDArray[np.float64]:
    scaled = logits.astype(np.float64) / temperature
    weights = np.exp(scaled - scaled.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


class Judge:
    """Runs a classifier's network. Its results have their labels in the task's order, whatever the head's is."""

    def __init__(self, config: CheckpointConfig, tokenizer: Tokenizer, engine: Engine) -> None:
        self._tokenizer, self._engine, self._temperature = tokenizer, engine, config.temperature
        self._labels = config.require_labels().label_names
        self._columns = [config.labels.index(name) for name in self._labels]

    def verdicts(self, batch: Sequence[Tokens], alone: bool) -> list[Outcome]:
        """An input that makes the network overflow gets None."""
        parts, labels = self._parts(batch, alone) / self._temperature, self._labels
        answered = np.isfinite(parts).all(axis=(1, 2))
        parts[~answered] = 0
        logits = parts.sum(axis=1)
        rows = zip(batch, softmax(logits, 1.0).tolist(), logits.tolist(), parts[:, 1].tolist(), strict=True)
        verdicts = (
            Prediction(labels[row.index(max(row))], dict(zip(labels, row, strict=True)), tokens.truncated, *scores)
            for tokens, row, *scores in rows
        )
        return [verdict if is_finite else None for verdict, is_finite in zip(verdicts, answered, strict=True)]

    def logits(self, batch: Sequence[Tokens], alone: bool) -> Logits:
        """The logits before they are divided by the temperature."""
        return self._parts(batch, alone).sum(axis=1)

    def _parts(self, batch: Sequence[Tokens], alone: bool) -> Logits:
        """An input's logits depend on its batch only through the padded length, which can change a rounding.

        So that this never changes a verdict, a near tie is run again at the length that it would have had by itself.
        """
        parts = self._engine(self._tokenizer.pad(batch)._asdict(), alone)[LOGIT_PARTS][..., self._columns]
        if len(batch) > 1 and (usual_length := self._engine.usual_length):
            ranked, padded = np.sort(parts.sum(axis=1), axis=1), usual_length(max(map(len, batch)))
            for row in np.flatnonzero(ranked[:, -1] - ranked[:, -2] < _NEAR_TIE).tolist():
                if usual_length(len(batch[row])) != padded:
                    parts[row] = self._parts([batch[row]], alone)[0]
        return parts
