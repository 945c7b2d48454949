"""Engines turn a padded batch into logits. Importing this package loads neither torch nor OpenVINO."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from groundedbert.text.tokenizer import Batch

Logits = NDArray[np.float32]


class Lanes(Protocol):
    """All that it takes to run batches."""

    @property
    def lanes(self) -> int:
        """How many batches at once it takes to keep the hardware busy."""

    def __call__(self, batch: Batch, alone: bool) -> Logits:
        """Textual and visual logits [batch, 2, labels]. Any thread may call; `alone` grants it every lane."""


class Engine(Lanes, Protocol):
    name: str
    device: str
    precision: str
    batch_tokens: int
    """The padded size past which a batch gains no more speed."""

    def rest(self) -> None:
        """Gives back the memory that only the work so far needed."""
