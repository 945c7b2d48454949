"""The one path from text to a verdict: checks, tokens, engine, calibration."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from groundedbert.checkpoints.config import CheckpointConfig, find_checkpoint
from groundedbert.engines.batching import Batched
from groundedbert.engines.engine import Engine
from groundedbert.engines.loading import choose_backend, load_network
from groundedbert.engines.network import Network
from groundedbert.engines.scheduler import MakeScheduler
from groundedbert.errors import InputError
from groundedbert.kinds.classifier.verdicts import Judge, Logits, Outcome, Prediction, require_all, softmax
from groundedbert.tasks.task import Texts
from groundedbert.text.checks import check_texts
from groundedbert.text.language import check_english, load_language_data
from groundedbert.text.tokenizer import Tokenizer, Tokens

T = TypeVar("T")
_ENCODED_AT_ONCE = 1024
_LONGEST_WARMED = 80


def _attempt(step: Callable[..., T], *arguments: object) -> T | InputError:
    try:
        return step(*arguments)
    except InputError as error:
        return error


def network_of(checkpoint: Path) -> Network:
    return Network("groundedbert.kinds.classifier.networks:classifier", checkpoint)


class Predictor:
    def __init__(self, config: CheckpointConfig, tokenizer: Tokenizer, engine: Engine) -> None:
        self.config = config
        self.task = config.require_labels()
        self.tokenizer = tokenizer
        self.engine = engine
        self.engines = (engine,)
        judge = Judge(config, tokenizer, engine)
        self._logits = Batched(judge.logits, engine.batch_tokens, engine.lanes)
        self._verdicts = Batched(judge.verdicts, engine.batch_tokens, engine.lanes)
        self._judge_each: Callable[[Sequence[Tokens]], list[Outcome]] = self._verdicts.each

    @classmethod
    def load(cls, name_or_path: str | Path, device: str | None = None, engine: str | None = None) -> Self:
        """Loads a checkpoint on the fastest engine: OpenVINO on a CPU, or torch in half precision on a GPU."""
        folder = find_checkpoint(name_or_path)
        config = CheckpointConfig.read(folder)
        config.require_labels()
        loaded = load_network(network_of(folder), choose_backend(device, engine))
        assert loaded.tokenizer
        return cls(config, loaded.tokenizer, loaded.engine)

    def warm(self, make_scheduler: MakeScheduler | None = None) -> Self:
        """Does the work that would make the first answers slow. See `Pipeline.warm`."""
        load_language_data()
        lengths = range(8, min(_LONGEST_WARMED, self.tokenizer.max_length) + 1, 8)
        examples = [Tokens([1] * length, [0] * length) for length in lengths]
        for tokens in examples if make_scheduler else examples[:1]:
            self.logits([tokens])
        if make_scheduler:
            self._judge_each = make_scheduler(self._verdicts, examples[:3]).each
        return self

    def predict(self, *texts: str, truncate: bool = False) -> Prediction:
        """The verdict on one text, or on a pair such as a premise and a hypothesis."""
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
        checked = check_texts(texts, self.task)
        if not self.task.is_own:  # A user's own data may be slang, emoji or another language.
            check_english(checked, fields)
        return checked

    def judge(self, inputs: Sequence[Tokens]) -> list[Prediction]:
        return require_all(self.judge_each(inputs))

    def judge_each(self, inputs: Sequence[Tokens]) -> list[Outcome]:
        """An input that breaks the engine, or makes it overflow, gets None. The others are answered."""
        return self._judge_each(inputs)

    def logits(self, inputs: Sequence[Tokens], progress: str | None = None) -> Logits:
        """Uncalibrated logits, in the order of the task's labels. `progress` is the title of a progress bar."""
        return np.array(self._logits(inputs, progress), np.float32).reshape(len(inputs), len(self.task.labels))

    def logits_of(self, inputs: Iterable[Texts]) -> Logits:
        """The logits for a data set that is being scored, so no input is refused for its length or its language."""
        return self.logits(list(map(self.tokenizer.encode_to_fit, inputs)), "Scoring")

    def probabilities_of(self, inputs: Iterable[Texts]) -> NDArray[np.float64]:
        """The calibrated probabilities that follow from `logits_of`."""
        return softmax(self.logits_of(inputs), self.config.temperature)
