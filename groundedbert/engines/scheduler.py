"""Shares one network among concurrent callers."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Generic

from groundedbert.engines.batching import Batched, In, Out, Placement
from groundedbert.engines.capacity import Capacity
from groundedbert.errors import AbandonedError

_SMALL_TOKENS = 192
_BULK_NICENESS = 10
# Every batch reads all of the network's weights, so a tiny batch wastes a lane. It waits this long to fill up.
_GATHER_SECONDS = 0.008
_MOST_GATHERED = 16

caller_left: ContextVar[Callable[[], bool]] = ContextVar("caller_left", default=lambda: False)
"""Tells whether the client has gone away. A large request is given up at its next batch if so."""


@dataclass(frozen=True)
class _Waiting:
    inputs: Sequence[Any]
    answer: Future[list[Any]] = field(default_factory=Future)


class Scheduler(Generic[In, Out]):
    """A caller who finds the network idle runs at once, on all cores.

    Under load, small requests are joined into one batch for each lane. Large requests fill the lanes, whose threads
    have a low priority, and meanwhile small ones overtake them on all cores.
    """

    def __init__(
        self,
        batched: Batched[In, Out],
        examples: Sequence[In],
        queue: Capacity | None = None,
        count_batch: Callable[[int], object] = int,
    ) -> None:
        """`examples` are run once, to start the lanes. `count_batch` is given the size of each batch that is run.

        `queue` limits the tokens of large requests. Small ones are limited by the threads that bring them.
        """
        self._batched, self._queue, self._count_batch = batched, queue, count_batch
        # One batch more than the lanes can run is kept ready, so that no lane waits for Python.
        self._slots = batched.lanes + 1
        # An executor's threads end when it is garbage-collected, so a scheduler needs no closing.
        self._threads = ThreadPoolExecutor(self._slots, "scheduler")
        self._lock = threading.Lock()
        self._gathered = threading.Condition(self._lock)
        self._waiting: deque[_Waiting] = deque()
        self._callers = self._bulk_callers = self._busy_threads = self._wanted = 0
        self.last_used = time.monotonic()
        # An engine's lanes inherit the priority of the thread that first uses them.
        with ThreadPoolExecutor(1, initializer=_lower_priority) as lowly:
            lowly.submit(batched.each, examples, Placement.ALL_LANES).result()

    def each(self, inputs: Sequence[In]) -> list[Out | None]:
        """As `Batched.each`: an input that fails gets None."""
        size = self._size(inputs)
        with self._queue.holding(size) if self._queue and size > _SMALL_TOKENS else nullcontext():
            return self._schedule(inputs, size)

    def _size(self, inputs: Sequence[In]) -> int:
        return sum(map(self._batched.size, inputs))

    def _schedule(self, inputs: Sequence[In], size: int) -> list[Out | None]:
        with self._lock:
            alone = not self._callers and size <= self._batched.budget
            is_bulk = not alone and size > _SMALL_TOKENS
            self._callers += 1
            self._bulk_callers += is_bulk
        try:
            if alone or is_bulk:
                return self._run(inputs, Placement.WHOLE_DEVICE if alone else Placement.ALL_LANES)
            return self._join(inputs)
        finally:
            with self._lock:
                self._callers -= 1
                self._bulk_callers -= is_bulk
                self.last_used = time.monotonic()

    def _run(self, inputs: Sequence[In], placement: Placement) -> list[Out | None]:
        return self._batched.each(inputs, placement, self._before_batch)

    def _before_batch(self, size: int) -> None:
        if caller_left.get()():
            raise AbandonedError
        self._count_batch(size)

    def _join(self, inputs: Sequence[In]) -> list[Out | None]:
        """Waits while one of the scheduler's threads runs these inputs together with other callers'."""
        waiting = _Waiting(inputs)
        with self._lock:
            self._waiting.append(waiting)
            if self._busy_threads < self._slots:
                self._busy_threads += 1
                self._threads.submit(self._answer_all)
            elif len(self._waiting) >= self._wanted:
                self._gathered.notify()
        return waiting.answer.result()

    def _answer_all(self) -> None:
        while taken := self._take():
            self._answer(taken)
            self._gather()

    def _gather(self) -> None:
        """Waits briefly for a fuller batch: under load, the clients that were just answered are about to ask again."""
        with self._lock:
            if not self._bulk_callers:
                self._gathered.wait_for(lambda: len(self._waiting) >= self._wanted, _GATHER_SECONDS)

    def _take(self) -> list[_Waiting]:
        """The oldest requests, up to one batch's worth of tokens. If there are none, this thread is free again."""
        taken, room = [], self._batched.budget
        with self._lock:
            while self._waiting and room > 0:
                taken.append(self._waiting.popleft())
                room -= self._size(taken[-1].inputs)
            self._busy_threads -= not taken
        return taken

    def _answer(self, taken: list[_Waiting]) -> None:
        inputs = [item for each in taken for item in each.inputs]
        try:
            results = iter(self._run(inputs, Placement.WHOLE_DEVICE if self._bulk_callers else Placement.ONE_LANE))
        except Exception as error:
            for each in taken:
                each.answer.set_exception(error)
            return
        self._wanted = min(self._callers // self._slots, _MOST_GATHERED)
        for each in taken:
            each.answer.set_result([next(results) for _ in each.inputs])


MakeScheduler = Callable[[Batched[Any, Any], Sequence[Any]], Scheduler[Any, Any]]
"""Makes a `Scheduler` from its first two arguments. A server supplies the others."""


def _lower_priority() -> None:
    if sys.platform == "linux":  # Elsewhere this would lower the whole process, and not just this thread.
        os.nice(_BULK_NICENESS)
