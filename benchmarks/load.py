"""Clients that each send their next request as soon as the last is answered."""

import asyncio
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass

import aiohttp
import numpy as np

from groundedbert.errors import GroundedBERTError


@dataclass(frozen=True)
class Call:
    body: bytes
    inputs: int
    tokens: int

    @classmethod
    def of(cls, items: Sequence[dict[str, str]], tokens: int) -> "Call":
        return cls(json.dumps(items[0] if len(items) == 1 else {"inputs": items}).encode(), len(items), tokens)


@dataclass(frozen=True)
class Timing:
    inputs_per_second: float
    tokens_per_second: float
    p50_ms: float
    p99_ms: float


async def drive(url: str, calls: Sequence[Call], clients: int, seconds: float, pause: float = 0.0) -> Timing:
    """Sends each call at most once, and starts none after `seconds`. Any answer but 200 is an error."""
    waiting, answered, latencies = iter(calls), [], []

    async def client(session: aiohttp.ClientSession) -> None:
        for call in waiting:
            sent = time.perf_counter()
            async with session.post(url, data=call.body) as response:
                content = await response.read()
            if response.status != 200:
                raise GroundedBERTError(f"{url} answered {response.status}: {content[:300]!r}")
            latencies.append(time.perf_counter() - sent)
            answered.append(call)
            if time.perf_counter() > began + seconds:
                return
            if pause:
                await asyncio.sleep(pause)

    headers = {"Content-Type": "application/json"}
    async with aiohttp.ClientSession(headers=headers, connector=aiohttp.TCPConnector(limit=0)) as session:
        began = time.perf_counter()
        await asyncio.gather(*(client(session) for _ in range(clients)))
        elapsed = time.perf_counter() - began
    p50, p99 = np.percentile(latencies, [50, 99]) * 1000
    return Timing(sum(c.inputs for c in answered) / elapsed, sum(c.tokens for c in answered) / elapsed, p50, p99)
