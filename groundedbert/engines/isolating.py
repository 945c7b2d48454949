"""Keeps one input's failure from the others in its batch."""

import logging
from dataclasses import dataclass

import numpy as np

from groundedbert.engines import Lanes, Logits
from groundedbert.text.tokenizer import Batch

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Isolating:
    """A batch that fails is run in halves, until the input at fault is alone. Its logits are NaN."""

    engine: Lanes
    labels: int

    @property
    def lanes(self) -> int:
        return self.engine.lanes

    def __call__(self, batch: Batch, alone: bool, report: bool = True) -> Logits:
        try:
            return self.engine(batch, alone)
        except Exception:
            if report:
                logger.exception("The engine failed on a batch of the shape %s.", batch.input_ids.shape)
        if len(batch.input_ids) == 1:
            return np.full((1, 2, self.labels), np.nan, np.float32)
        return np.concatenate([self(half, alone, report=False) for half in batch.halves()])
