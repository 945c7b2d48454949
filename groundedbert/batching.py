"""Dividing inputs into batches that waste little on padding, and the ways of running those on an engine."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from tqdm import tqdm

from groundedbert.engines import Lanes, Logits
from groundedbert.text.tokenizer import Batch

Runner = Callable[[Lanes, Iterable[Batch]], Iterator[Logits]]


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


def run_alone(engine: Lanes, batches: Iterable[Batch]) -> Iterator[Logits]:
    return (engine(batch, alone=True) for batch in batches)


def run_in_one_lane(engine: Lanes, batches: Iterable[Batch]) -> Iterator[Logits]:
    return (engine(batch, alone=False) for batch in batches)


def run_in_lanes(engine: Lanes, batches: Iterable[Batch]) -> Iterator[Logits]:
    """Only one batch for each lane is with the engine at a time, so concurrent callers take turns."""
    running: deque[Future[Logits]] = deque()
    with ThreadPoolExecutor(engine.lanes) as executor:
        for batch in batches:
            running.append(executor.submit(engine, batch, False))
            if len(running) >= 2 * engine.lanes:
                yield running.popleft().result()
        for future in running:
            yield future.result()


def run_in_bulk(engine: Lanes, batches: Iterable[Batch]) -> Iterator[Logits]:
    """With one lane, the work stays in the caller's thread, where torch's autocast applies."""
    return (run_alone if engine.lanes == 1 else run_in_lanes)(engine, batches)


def run_with_progress(engine: Lanes, batches: Iterable[Batch]) -> Iterator[Logits]:
    every = list(batches)
    return iter(tqdm(run_in_bulk(engine, every), "Scoring", len(every), leave=False, disable=None))
