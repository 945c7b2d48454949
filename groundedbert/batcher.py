"""Schedules concurrent callers' inputs on one model."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field

from groundedbert.allowance import Allowance
from groundedbert.batching import Runner, run_alone, run_in_lanes, run_in_one_lane
from groundedbert.errors import AbandonedError
from groundedbert.predictor import Outcome, Prediction, Predictor, require_all
from groundedbert.text.tokenizer import Batch, Tokens

_QUICK_TOKENS = 192
_WARM_TOKENS = 80
_BULK_NICENESS = 10
# Every batch reads all the weights, so tiny ones waste a lane.
_GATHER_SECONDS = 0.008
_LARGEST_SHARE = 16

caller_left: ContextVar[Callable[[], bool]] = ContextVar("caller_left", default=lambda: False)
"""Asked before each batch of a large request, which is given up if nobody waits for it."""


@dataclass(frozen=True)
class _Waiting:
    inputs: Sequence[Tokens]
    answer: Future[list[Outcome]] = field(default_factory=Future)


class Batcher:
    """A caller who finds the model idle runs at once, on all cores.

    Under load, small requests are joined into a batch for each lane. Large ones fill the lanes, which the system puts
    behind everything else, and meanwhile small ones overtake them on all cores.
    """

    def __init__(
        self, predictor: Predictor, queue: Allowance | None = None, count_batch: Callable[[int], object] = int
    ) -> None:
        """`queue` bounds the tokens of large requests. Small ones are bounded by the threads that bring them."""
        self._predictor, self._queue, self._count_batch = predictor, queue, count_batch
        # One batch more than the lanes can run is kept ready, so that no lane waits for Python.
        self._slots = predictor.engine.lanes + 1
        # An executor's threads end when it is collected, so a model that is let go needs no closing.
        self._threads = ThreadPoolExecutor(self._slots, "batcher")
        self._lock = threading.Lock()
        self._gathered = threading.Condition(self._lock)
        self._waiting: deque[_Waiting] = deque()
        self._callers = self._bulk_callers = self._busy_threads = self._share = 0
        self.last_used = time.monotonic()
        with ThreadPoolExecutor(1, initializer=_yield_to_other_threads) as lowly:
            lowly.submit(predictor.warm, run_in_lanes).result()
        for length in range(8, min(_WARM_TOKENS, predictor.tokenizer.max_length) + 1, 8):
            predictor.logits([Tokens([1] * length, [0] * length)])

    def judge(self, inputs: Sequence[Tokens]) -> list[Prediction]:
        return require_all(self.judge_each(inputs))

    def judge_each(self, inputs: Sequence[Tokens]) -> list[Outcome]:
        size = sum(map(len, inputs))
        with self._queue.holding(size) if self._queue and size > _QUICK_TOKENS else nullcontext():
            return self._schedule(inputs, size)

    def _schedule(self, inputs: Sequence[Tokens], size: int) -> list[Outcome]:
        with self._lock:
            alone = not self._callers and size <= self._predictor.engine.batch_tokens
            is_bulk = not alone and size > _QUICK_TOKENS
            self._callers += 1
            self._bulk_callers += is_bulk
        try:
            if alone or is_bulk:
                return self._run(inputs, run_alone if alone else run_in_lanes)
            return self._join(inputs)
        finally:
            with self._lock:
                self._callers -= 1
                self._bulk_callers -= is_bulk
                self.last_used = time.monotonic()

    def _run(self, inputs: Sequence[Tokens], run: Runner) -> list[Outcome]:
        return self._predictor.judge_each(inputs, lambda engine, batches: run(engine, self._watched(batches)))

    def _watched(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            if caller_left.get()():
                raise AbandonedError
            self._count_batch(len(batch.input_ids))
            yield batch

    def _join(self, inputs: Sequence[Tokens]) -> list[Outcome]:
        waiting = _Waiting(inputs)
        with self._lock:
            self._waiting.append(waiting)
            if self._busy_threads < self._slots:
                self._busy_threads += 1
                self._threads.submit(self._answer_all)
            elif len(self._waiting) >= self._share:
                self._gathered.notify()
        return waiting.answer.result()

    def _answer_all(self) -> None:
        while taken := self._take():
            self._answer(taken)
            self._gather()

    def _gather(self) -> None:
        """In a crowd, those just answered are about to ask again, and the processor is busy with them meanwhile."""
        with self._lock:
            if not self._bulk_callers:
                self._gathered.wait_for(lambda: len(self._waiting) >= self._share, _GATHER_SECONDS)

    def _take(self) -> list[_Waiting]:
        """The oldest requests, up to a batch's worth of tokens. With none, this thread is free again."""
        taken, room = [], self._predictor.engine.batch_tokens
        with self._lock:
            while self._waiting and room > 0:
                taken.append(self._waiting.popleft())
                room -= sum(map(len, taken[-1].inputs))
            self._busy_threads -= not taken
        return taken

    def _answer(self, taken: list[_Waiting]) -> None:
        inputs = [tokens for each in taken for tokens in each.inputs]
        try:
            verdicts = iter(self._run(inputs, run_alone if self._bulk_callers else run_in_one_lane))
        except Exception as error:
            for each in taken:
                each.answer.set_exception(error)
            return
        self._share = min(self._callers // self._slots, _LARGEST_SHARE)
        for each in taken:
            each.answer.set_result([next(verdicts) for _ in each.inputs])


def _yield_to_other_threads() -> None:
    if sys.platform == "linux":  # Elsewhere this would lower the whole process.
        os.nice(_BULK_NICENESS)
