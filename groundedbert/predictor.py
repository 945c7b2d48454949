"""The one path from text to a verdict: checks, tokens, engine, calibration."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from groundedbert.batching import Runner, group_by_length, run_alone, run_in_bulk
from groundedbert.config import CheckpointConfig, find_checkpoint
from groundedbert.engines import Engine, Lanes, Logits
from groundedbert.engines.isolating import Isolating
from groundedbert.engines.loading import load_engine
from groundedbert.errors import EngineError, InputError
from groundedbert.tasks import Texts
from groundedbert.text.checks import check_text
from groundedbert.text.language import check_english, load_language_data
from groundedbert.text.tokenizer import Tokenizer, Tokens

T = TypeVar("T")

_ENCODED_AT_ONCE = 1024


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
Judge = Callable[[Sequence[Tokens]], list[Prediction]]
"""`Predictor.judge`, or a batcher's."""


def require_all(outcomes: Sequence[Outcome]) -> list[Prediction]:
    verdicts = [outcome for outcome in outcomes if outcome]
    if len(verdicts) < len(outcomes):
        raise EngineError(outcomes.index(None) if len(outcomes) > 1 else None)
    return verdicts


def _attempt(step: Callable[..., T], *arguments: object) -> T | InputError:
    try:
        return step(*arguments)
    except InputError as error:
        return error


def softmax(logits: Logits, temperature: float) -> NDArray[np.float64]:
    scaled = logits.astype(np.float64) / temperature
    weights = np.exp(scaled - scaled.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


class Predictor:
    def __init__(self, config: CheckpointConfig, tokenizer: Tokenizer, engine: Engine) -> None:
        self.config = config
        self.task = config.require_labels()
        self.tokenizer = tokenizer
        self.engine = engine
        self._columns = [config.labels.index(name) for name in self.task.label_names]

    @classmethod
    def load(cls, name_or_path: str | Path, device: str | None = None, engine: str | None = None) -> Self:
        """The fastest engine for a checkpoint: OpenVINO on a CPU, torch in half precision on a GPU."""
        folder = find_checkpoint(name_or_path)
        config = CheckpointConfig.read(folder)
        config.require_labels()
        return cls(config, *load_engine(folder, device, engine))

    def warm(self, run: Runner = run_alone) -> Self:
        """Does the work that would make the first answer slow."""
        load_language_data()
        self.logits(self.encode_many(self.task.examples, truncate=True), run)
        return self

    def predict(self, *texts: str, truncate: bool = False) -> Prediction:
        """The verdict on a sentence, or on a premise and a hypothesis."""
        return self.judge([self.encode(texts, truncate)])[0]

    def predict_many(self, inputs: Iterable[str | Sequence[str]], truncate: bool = False) -> list[Prediction]:
        """Verdicts, in order, on sentences or on (premise, hypothesis) pairs."""
        return self.judge(self.encode_many(([item] if isinstance(item, str) else item for item in inputs), truncate))

    def encode(self, texts: Sequence[object], truncate: bool = False) -> Tokens:
        return self.tokenizer.encode(self._checked(texts), truncate, self.task.field_names)

    def encode_many(self, inputs: Iterable[Sequence[object]], truncate: bool = False) -> list[Tokens]:
        encoded = []
        for index, item in enumerate(self.encode_each(inputs, truncate)):
            if isinstance(item, InputError):
                item.index = index
                raise item
            encoded.append(item)
        return encoded

    def encode_each(self, inputs: Iterable[Sequence[object]], truncate: bool = False) -> Iterator[Tokens | InputError]:
        """Each input's tokens, or the reason that it has none."""
        remaining, fields = iter(inputs), self.task.field_names
        while chunk := [_attempt(self._checked, texts) for texts in islice(remaining, _ENCODED_AT_ONCE)]:
            ready = self.tokenizer.encode_short([item for item in chunk if not isinstance(item, InputError)])
            for item in chunk:
                if isinstance(item, InputError):
                    yield item
                else:
                    yield ready.get(item) or _attempt(self.tokenizer.encode, item, truncate, fields)

    def _checked(self, texts: Sequence[object]) -> Texts:
        fields = self.task.field_names
        if len(texts) != len(fields):
            raise InputError(f"This model takes a {' and a '.join(fields)}, but got {len(texts)} texts.", "required")
        checked = tuple(map(check_text, texts, fields))
        check_english(checked, fields)
        return checked

    def judge(self, inputs: Sequence[Tokens], run: Runner | None = None) -> list[Prediction]:
        return require_all(self.judge_each(inputs, run))

    def judge_each(self, inputs: Sequence[Tokens], run: Runner | None = None) -> list[Outcome]:
        """An input that breaks the engine, or makes it overflow, gets None. The others are answered."""
        labels = self.task.label_names
        parts = self._logit_parts(inputs, run, Isolating(self.engine, len(labels))) / self.config.temperature
        answered = np.isfinite(parts).all(axis=(1, 2))
        parts[~answered] = 0
        logits = parts.sum(axis=1)
        rows = zip(inputs, softmax(logits, 1.0).tolist(), logits.tolist(), parts[:, 1].tolist(), strict=True)
        verdicts = (
            Prediction(labels[row.index(max(row))], dict(zip(labels, row, strict=True)), tokens.truncated, *scores)
            for tokens, row, *scores in rows
        )
        return [verdict if is_finite else None for verdict, is_finite in zip(verdicts, answered, strict=True)]

    def logits(self, inputs: Sequence[Tokens], run: Runner | None = None) -> Logits:
        """Uncalibrated logits, in the order of the task's labels. By default the work takes the whole device."""
        return self._logit_parts(inputs, run, self.engine).sum(axis=1)

    def _logit_parts(self, inputs: Sequence[Tokens], run: Runner | None, engine: Lanes) -> Logits:
        logits = np.empty((len(inputs), 2, len(self._columns)), np.float32)
        groups = list(group_by_length([len(tokens) for tokens in inputs], self.engine.batch_tokens))
        batches = (self.tokenizer.pad([inputs[index] for index in group]) for group in groups)
        run = run or (run_alone if len(groups) == 1 else run_in_bulk)
        for group, result in zip(groups, run(engine, batches), strict=True):
            logits[group] = result
        return logits[..., self._columns]
