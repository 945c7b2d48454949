"""Every kind of traffic for a long time, good and bad, with bursts of overload and switches of the default."""

import asyncio
import json
import random
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.client import Client, body_of
from benchmarks.switching import Switchable, switchable_server
from benchmarks.wire import Wire, request, run
from groundedbert.errors import GroundedBERTError
from groundedbert.tasks.builtin import COLA, MNLI
from groundedbert.tasks.task import Texts

_COLA, _MNLI = "/api/v1/predict/cola", "/api/v1/predict/mnli"
_PARTS = 5


def soak(checkpoint: Path, sentences: Sequence[Texts], pairs: Sequence[Texts], minutes: float) -> Iterator[str]:
    with switchable_server(checkpoint) as site:
        traffic = _Traffic(site, [texts[0] for texts in sentences], pairs)
        run(traffic.run(60 * minutes))
    for kind, statuses in traffic.statuses.items():
        yield f"- {kind}: {', '.join(f'{count:,} × {status}' for status, count in sorted(statuses.items()))}"
    size = max(1, len(traffic.memory) // _PARTS)
    parts = [traffic.memory[start : start + size] for start in range(0, len(traffic.memory), size)][:_PARTS]
    yield f"- Median memory in each fifth of the time: {', '.join(f'{statistics.median(p):.0f}' for p in parts)} MB"
    if traffic.unexpected:
        raise GroundedBERTError(f"Unexpected answers: {dict(traffic.unexpected)}")


class _Traffic:
    def __init__(self, site: Switchable, sentences: Sequence[str], pairs: Sequence[Texts]) -> None:
        self._site, self._sentences, self._pairs = site, sentences, pairs
        self._wire, self._chance = Wire(site.server.url), random.Random(0)
        self._defaults, self._bursting = cycle(site.names), False
        self.statuses: dict[str, Counter[str]] = {}
        self.unexpected: Counter[tuple[str, int]] = Counter()
        self.memory: list[float] = []

    async def run(self, seconds: float) -> None:
        end = time.monotonic() + seconds

        async def every(pause: float, action: Callable[[], Awaitable[None]]) -> None:
            while time.monotonic() + pause < end:
                await asyncio.sleep(pause)
                await action()

        actions = {0.2: self._single, 2: self._feature, 1: self._mistake, 15: self._batch, 29: self._vanish}
        actions |= {61: self._burst, 97: self._file, 149: self._switch, 5: self._weigh}
        await asyncio.gather(*(every(pause, action) for pause, action in actions.items()))

    def _count(self, kind: str, outcome: object) -> None:
        self.statuses.setdefault(kind, Counter())[str(outcome)] += 1

    async def _ask(self, kind: str, path: str, body: object = None, expected: int = 200) -> None:
        began_in_burst = self._bursting
        answer = await self._wire.ask(request(path, None if body is None else json.dumps(body).encode()))
        self._count(kind, answer.status)
        is_refusal = answer.status in (429, 503) and answer.has_retry_after and (began_in_burst or self._bursting)
        if answer.status != expected and not is_refusal:
            self.unexpected[kind, answer.status] += 1

    def _sentence(self) -> dict[str, str]:
        return body_of(COLA, (self._chance.choice(self._sentences),))

    def _pair(self) -> dict[str, str]:
        return body_of(MNLI, self._chance.choice(self._pairs))

    def _many(self, count: int) -> dict[str, object]:
        return {"inputs": [self._sentence() for _ in range(count)]}

    async def _single(self) -> None:
        await self._ask("Single inputs", *self._chance.choice([(_COLA, self._sentence()), (_MNLI, self._pair())]))

    async def _feature(self) -> None:
        text = self._sentence()["sentence"]
        choices: list[tuple[str, object]] = [
            (_COLA, {"sentence": text, "explain": True}),
            ("/hf/cola", {"inputs": text}),
            ("/tei/mnli/predict", {"inputs": list(self._pair().values())}),
            ("/hf/zero-shot", {"inputs": text, "parameters": {"candidate_labels": "sports, food, travel"}}),
            *((path, None) for path in ("/", f"/result/?{urlencode({'sentence': text})}", "/metrics", "/admin/login/")),
        ]
        await self._ask("Pages, explanations and other formats", *self._chance.choice(choices))

    async def _mistake(self) -> None:
        nowhere = f"/{self._chance.random()}"
        choices: list[tuple[str, object, int]] = [(_COLA, {}, 400), (_MNLI, self._many(300), 400), (nowhere, None, 404)]
        await self._ask("Mistakes", *self._chance.choice(choices))

    async def _batch(self) -> None:
        await self._ask("Batches", _COLA, self._many(self._chance.randint(2, 256)))

    async def _vanish(self) -> None:
        message = request(_COLA, json.dumps(self._many(256)).encode())
        for sent in (message, message[:1000], message[:20]):
            await self._wire.abandon(sent)
            self._count("Clients that vanish", "gone")

    async def _burst(self) -> None:
        self._bursting = True
        await asyncio.gather(*(self._ask("Bursts", _COLA, self._sentence()) for _ in range(600)))
        self._bursting = False
        self._wire.close()

    async def _file(self) -> None:
        client = Client(self._site.server.url)
        with tempfile.NamedTemporaryFile("w", suffix=".txt", encoding="utf-8") as file:
            file.write("\n".join(self._chance.choices(self._sentences, k=200)))
            file.flush()
            page = await asyncio.to_thread(client.upload, COLA, Path(file.name))
        while "data-refresh" in (await asyncio.to_thread(client.fetch, page))[1]:
            await asyncio.sleep(1)
        await asyncio.to_thread(client.fetch, f"{page}download/")  # It raises unless the file was scored.
        self._count("Files", "scored")

    async def _switch(self) -> None:
        await asyncio.to_thread(self._site.switch, next(self._defaults))
        self._count("Switches", "done")

    async def _weigh(self) -> None:
        self.memory.append(await asyncio.to_thread(self._site.server.memory_mb))
