"""Engines turn a padded batch into logits. Importing this package loads neither torch nor OpenVINO."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from groundedbert.text.tokenizer import Batch

Logits = NDArray[np.float32]


class Engine(Protocol):
    name: str
    device: str
    precision: str
    lanes: int
    """How many batches at once it takes to keep the hardware busy."""
    batch_tokens: int
    """The padded size past which a batch gains no more speed."""

    def __call__(self, batch: Batch, alone: bool) -> Logits:
        """Textual and visual logits [batch, 2, labels]. Any thread may call; `alone` grants it every lane."""

    def rest(self) -> None:
        """Gives back the memory that only the work so far needed."""
