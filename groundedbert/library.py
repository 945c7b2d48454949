"""`GroundedBERT` as the library's users see it: the torch module, with methods that take plain text."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from groundedbert.errors import InputError, at_index
from groundedbert.evaluation.outputs import in_batches
from groundedbert.kinds.classifier.networks import predictor_of
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.kinds.classifier.verdicts import Prediction
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.pooling import LearnedPooling, WordPooling, load_pooling, windows
from groundedbert.text.checks import check_text
from groundedbert.text.tokenizer import Tokens

T = TypeVar("T")
_check = partial(check_text, field="text", needs_words=False)


class GroundedBERT(GroundedBERTModel):
    def predictor(self) -> Predictor:
        """A predictor that answers from these very weights, on their device and in their precision."""
        return predictor_of(self)

    def predict(self, *texts: str, truncate: bool = False) -> Prediction:
        return self.predictor().predict(*texts, truncate=truncate)

    def encode(self, texts: str | Iterable[str]) -> NDArray[np.float32]:
        """Unit vectors [texts, size], whose dot products rank similar meanings first. One string gives one vector.

        A text that is longer than the encoder's limit is read whole, a window at a time.
        """
        if isinstance(texts, str):
            return self.encode([texts])[0]
        pieces = _each(lambda text: windows(self.tokenizer, _check(text)), texts)
        pooling = self._pooling.to(self.pooler.weight.device)
        rows = iter(in_batches(self, partial(pooling, self.encoder))([piece for text in pieces for piece in text]))
        sums = torch.zeros(len(pieces), pooling.size)
        for total, text in zip(sums, pieces, strict=True):
            total += sum(next(rows) for _ in text)
        return functional.normalize(sums).numpy()

    @cached_property
    def _pooling(self) -> LearnedPooling | WordPooling:
        """A cached property is not a submodule, so it is never saved with the checkpoint or cast with the model."""
        with torch.no_grad():
            return load_pooling(self)

    def sentence_representation(self, *inputs: Any, truncate: bool = False, **tensors: Tensor) -> Tensor:
        """What the classifier reads: [inputs, hidden size + d]. To compare meanings, use `encode`.

        It takes the model's three tensors, or a text, two texts that form a pair, or a list of texts or pairs.
        """
        represent = super().sentence_representation
        if tensors or isinstance(inputs[0], Tensor):
            return represent(*inputs, **tensors)
        return torch.stack(in_batches(self, represent)(self._tokenize(inputs, truncate)))

    def token_representations(self, *inputs: Any, truncate: bool = False, **tensors: Tensor) -> Tensor:
        """A row for each token of each input, end to end. It takes the same inputs as `sentence_representation`."""
        represent = super().token_representations
        if tensors or isinstance(inputs[0], Tensor):
            return represent(*inputs, **tensors)
        return torch.cat(in_batches(self, represent, per_token=True)(self._tokenize(inputs, truncate)))

    def _tokenize(self, arguments: Sequence[Any], truncate: bool) -> list[Tokens]:
        def tokenize(item: object) -> Tokens:
            texts = item if isinstance(item, list | tuple) else [item]
            if len(texts) not in (1, 2):
                raise InputError(f"An input is one text or a pair, but this has {len(texts)} texts.", "wrong_type")
            return self.tokenizer.encode(tuple(map(_check, texts)), truncate)

        is_list = len(arguments) == 1 and not isinstance(arguments[0], str)
        if tokenized := _each(tokenize, arguments[0] if is_list else [arguments]):
            return tokenized
        raise InputError("The list of texts is empty.", "required")


def _each(step: Callable[[Any], T], items: Iterable[object]) -> list[T]:
    """The result of `step` for each item. If it refuses one, the error's `index` says which."""
    results = []
    for index, item in enumerate(items):
        with at_index(index):
            results.append(step(item))
    return results
