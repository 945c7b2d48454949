"""Schedules concurrent callers' inputs on one model."""

import os
import sys
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from groundedbert.batching import run_in_lanes, run_in_one_lane
from groundedbert.predictor import Prediction, Predictor
from groundedbert.text.tokenizer import Tokens

_QUICK_TOKENS = 192
_BULK_NICENESS = 10


@dataclass(frozen=True)
class _Waiting:
    inputs: Sequence[Tokens]
    answer: Future[list[Prediction]] = field(default_factory=Future)


class Batcher:
    """Nothing ever waits for company.

    A caller who finds the model idle runs at once, on all cores. Small requests that arrive while it is busy are
    joined into the next batch of a free lane. Large ones run in threads that the system puts behind the others.
    """

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._lanes = predictor, predictor.engine.lanes
        # An executor's threads end when it is collected, so a model that is let go needs no closing.
        self._quick = ThreadPoolExecutor(self._lanes, "quick")
        self._bulk = ThreadPoolExecutor(self._lanes, "bulk", initializer=_yield_to_other_threads)
        self._lock = threading.Lock()
        self._waiting: deque[_Waiting] = deque()
        self._callers = self._busy_lanes = 0

    def judge(self, inputs: Sequence[Tokens]) -> list[Prediction]:
        with self._lock:
            self._callers += 1
            alone = self._callers == 1
        try:
            if sum(map(len, inputs)) > _QUICK_TOKENS and not (alone and len(inputs) == 1):
                return self._predictor.judge(inputs, partial(run_in_lanes, threads=self._bulk))
            return self._predictor.judge(inputs) if alone else self._join(inputs)
        finally:
            with self._lock:
                self._callers -= 1

    def _join(self, inputs: Sequence[Tokens]) -> list[Prediction]:
        waiting = _Waiting(inputs)
        with self._lock:
            self._waiting.append(waiting)
            if self._busy_lanes < self._lanes:
                self._busy_lanes += 1
                self._quick.submit(self._run_lane)
        return waiting.answer.result()

    def _run_lane(self) -> None:
        while taken := self._take():
            self._answer(taken)

    def _take(self) -> list[_Waiting]:
        """The oldest requests, up to a batch's worth of tokens. With none, the lane is free again."""
        taken, room = [], self._predictor.engine.batch_tokens
        with self._lock:
            while self._waiting and room > 0:
                taken.append(self._waiting.popleft())
                room -= sum(map(len, taken[-1].inputs))
            if not taken:
                self._busy_lanes -= 1
        return taken

    def _answer(self, taken: list[_Waiting]) -> None:
        try:
            verdicts = iter(
                self._predictor.judge([tokens for each in taken for tokens in each.inputs], run_in_one_lane)
            )
        except Exception as error:
            if len(taken) == 1:
                taken[0].answer.set_exception(error)
            else:  # The request that caused it fails alone.
                for each in taken:
                    self._answer([each])
            return
        for each in taken:
            each.answer.set_result([next(verdicts) for _ in each.inputs])


def _yield_to_other_threads() -> None:
    if sys.platform == "linux":  # Elsewhere this would lower the whole process.
        os.nice(_BULK_NICENESS)
