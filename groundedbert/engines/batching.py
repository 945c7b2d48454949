"""Running many inputs through a network: sorting them by length, batching them, and restoring their order."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any, Generic, TypeVar

from tqdm import tqdm

logger = logging.getLogger(__name__)

In = TypeVar("In")
Out = TypeVar("Out")


class Placement(Enum):
    """Where a caller's batches run. A lane is one of the equal parts into which an engine divides its cores."""

    WHOLE_DEVICE = auto()
    ONE_LANE = auto()
    ALL_LANES = auto()


def group_by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Every index once, shortest inputs first, in groups of at most `budget` padded tokens or of one input."""
    group: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if group and (len(group) + 1) * lengths[index] > budget:
            yield group
            group = []
        group.append(index)
    if group:
        yield group


@dataclass(frozen=True)
class Batched(Generic[In, Out]):
    """A function of one batch, made into a function of any number of inputs."""

    run: Callable[[Sequence[In], bool], Iterable[Out]]
    """Gives a result for each input of a batch. Its second argument is the engine's `alone`."""
    budget: int
    """The most padded tokens in a batch."""
    lanes: int = 1
    size: Callable[[Any], int] = len
    """An input's length in tokens. For an input of another sort, the number of tokens that would cost as much."""

    def __call__(self, inputs: Sequence[In], progress: str | None = None) -> list[Out]:
        """Each input's result, in order, or the first failure. `progress` is the title of a progress bar."""
        results: list[Any] = [None] * len(inputs)
        for index, result in self.as_finished(inputs, progress):
            results[index] = result
        return results

    def as_finished(self, inputs: Sequence[In], progress: str | None = None) -> Iterator[tuple[int, Out]]:
        """Each input's index with its result, for a caller that cannot keep all the results in memory."""
        with tqdm(desc=progress, total=len(inputs), leave=False, disable=None if progress else True) as bar:
            for index, result in self._attempts(inputs):
                if isinstance(result, Exception):
                    raise result
                bar.update()
                yield index, result

    def each(
        self, inputs: Sequence[In], placement: Placement | None = None, before_batch: Callable[[int], object] = int
    ) -> list[Out | None]:
        """Each input's result, in order. An input that fails gets None, and the others are still answered.

        `before_batch` is given each batch's size, and can raise an error to give up the rest.
        """
        results: list[Out | None] = [None] * len(inputs)
        failure = None
        for index, result in self._attempts(inputs, placement, before_batch):
            if isinstance(result, Exception):
                failure = result
            else:
                results[index] = result
        if failure:
            logger.error("The engine failed on an input.", exc_info=failure)
        return results

    def _attempts(
        self, inputs: Sequence[In], placement: Placement | None = None, before_batch: Callable[[int], object] = int
    ) -> Iterator[tuple[int, Out | Exception]]:
        groups = list(group_by_length(list(map(self.size, inputs)), self.budget))
        if placement is None:  # Without lanes the work stays in the caller's thread, where torch's autocast applies.
            placement = Placement.ALL_LANES if len(groups) > 1 and self.lanes > 1 else Placement.WHOLE_DEVICE

        def batches() -> Iterator[list[In]]:
            for group in groups:
                before_batch(len(group))
                yield [inputs[index] for index in group]

        run = partial(self._in_halves, alone=placement is Placement.WHOLE_DEVICE)
        finished = _in_lanes(run, batches(), self.lanes) if placement is Placement.ALL_LANES else map(run, batches())
        for group, results in zip(groups, finished, strict=True):
            yield from zip(group, results, strict=True)

    def _in_halves(self, batch: Sequence[In], alone: bool) -> list[Out | Exception]:
        """A batch that fails is run in halves, until it fits in the device's memory or the faulty input is alone."""
        try:
            return list(self.run(batch, alone))
        except Exception as error:
            if len(batch) == 1:
                return [error]
        # This comes after the handler, whose traceback keeps the failed attempt's tensors in memory.
        middle = len(batch) // 2
        return self._in_halves(batch[:middle], alone) + self._in_halves(batch[middle:], alone)


def _in_lanes(run: Callable[[In], Out], batches: Iterable[In], lanes: int) -> Iterator[Out]:
    """The engine is given only one batch for each lane at a time, so that concurrent callers take turns."""
    running: deque[Future[Out]] = deque()
    with ThreadPoolExecutor(lanes) as executor:
        for batch in batches:
            running.append(executor.submit(run, batch))
            if len(running) >= 2 * lanes:
                yield running.popleft().result()
        for future in running:
            yield future.result()
