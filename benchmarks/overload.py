"""Ten times the requests that the server can take, arriving on schedule whatever it answers."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np

from benchmarks.client import body_of
from benchmarks.load import Call
from benchmarks.servers import Server
from benchmarks.wire import Answer, Wire, request, run
from groundedbert.errors import GroundedBERTError
from groundedbert.tasks.task import Task, Texts

_OVERLOAD = 10
# For each batch size, the clients that keep the server at its peak rate.
_CLIENTS = {1: 64, 16: 8, 256: 2}
_TICK_SECONDS = 0.005

HEADER = (
    "| Load | Peak, inputs/s | Offered, requests/s | Accepted, of peak | Refusal ms: median, p99 "
    "| /healthz ms: median, most | MB: halfway, end |\n" + "|---" * 7 + "|"
)


def measure_overload(server: Server, task: Task, inputs: Sequence[Texts], seconds: float) -> Iterator[str]:
    items = [body_of(task, texts) for texts in inputs]
    for size, clients in _CLIENTS.items():
        calls = [Call.of(items[start : start + size], 0) for start in range(0, max(1, len(items) - size + 1), size)]
        messages = cycle([request(f"/api/v1/predict/{task.name}", call.body) for call in calls])
        run(_peak(Wire(server.url), messages, clients, seconds / 4))
        peak = run(_peak(Wire(server.url), messages, clients, seconds))
        cells = run(_flood(server, messages, peak, 2 * seconds))
        yield f"| {task.name}, {size} a request | {peak * calls[0].inputs:.0f} | {cells} |"


async def _peak(wire: Wire, messages: Iterator[bytes], clients: int, seconds: float) -> float:
    began = time.perf_counter()

    async def client() -> int:
        answered = 0
        while time.perf_counter() < began + seconds:
            answered += (await wire.ask(next(messages))).status == 200
        return answered

    total = sum(await asyncio.gather(*(client() for _ in range(clients))))
    wire.close()
    return total / (time.perf_counter() - began)


async def _flood(server: Server, messages: Iterator[bytes], peak: float, seconds: float) -> str:
    wire, began = Wire(server.url), time.perf_counter()
    watching = asyncio.create_task(_watch(server, seconds))
    answers: list[Answer] = []
    finished, sent = [], 0

    async def send() -> None:
        answers.append(answer := await wire.ask(next(messages)))
        if answer.status == 200:
            finished.append(time.perf_counter() - began)

    async with asyncio.TaskGroup() as group:
        while (elapsed := time.perf_counter() - began) < seconds:
            while sent < elapsed * peak * _OVERLOAD:
                group.create_task(send())
                sent += 1
            await asyncio.sleep(_TICK_SECONDS)
    wire.close()
    refusals = [answer for answer in answers if answer.status != 200]
    if wrong := [answer for answer in refusals if answer.status != 503 or not answer.has_retry_after]:
        raise GroundedBERTError(f"An answer was neither a verdict nor a refusal with Retry-After: {wrong[0]}")
    # Small requests count only while the flood lasts. Large ones share the engine and end together, so all count.
    during = sum(at <= seconds for at in finished)
    accepted = during / seconds if during > 1000 else len(finished) / max(finished)
    median, p99 = np.percentile([1000 * answer.seconds for answer in refusals] or [0], [50, 99])
    return f"{sent / seconds:.0f} | {accepted / peak:.0%} | {median:.0f}, {p99:.0f} | {await watching}"


async def _watch(server: Server, seconds: float) -> str:
    wire, waits, memory = Wire(server.url), [], []
    for _ in range(2):
        end = time.perf_counter() + seconds / 2
        while time.perf_counter() < end:
            if (answer := await wire.ask(request("/healthz"))).status != 200:
                raise GroundedBERTError(f"/healthz answered {answer.status} under overload.")
            waits.append(1000 * answer.seconds)
            await asyncio.sleep(0.2)
        memory.append(await asyncio.to_thread(server.memory_mb))
    wire.close()
    return f"{np.median(waits):.0f}, {max(waits):.0f} | {memory[0]:.0f}, {memory[1]:.0f}"
