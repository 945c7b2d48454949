"""Each kind of request has its own threads and its own bounded queue, so that no kind can starve another."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from django.conf import settings

from groundedbert.engines.capacity import Capacity
from groundedbert.engines.scheduler import caller_left
from groundedbert.errors import AbandonedError, OverloadedError
from inference.server.wsgi_adapter import Reply
from inference.serving import metrics
from inference.web.workloads import Workload

# Tokenising a request would cost a good part of answering it, so its tokens are estimated from its bytes.
_BYTES_A_TOKEN = 4
_SMALL_TOKENS = 512
_LEAST_TOKENS = 64


class Queue:
    def __init__(self, name: str, threads: int, limit: int) -> None:
        self._threads, self.capacity = ThreadPoolExecutor(threads, name), Capacity(limit)

    async def run(self, size: int, work: Callable[[], Reply]) -> Reply:
        """Runs `work` on one of this queue's threads, or raises `OverloadedError` if there is no room for `size`."""

        def unless_abandoned() -> Reply:
            if caller_left.get()():
                raise AbandonedError
            return work()

        if not self.capacity.take(size):
            raise OverloadedError
        future = self._threads.submit(contextvars.copy_context().run, unless_abandoned)
        future.add_done_callback(lambda _done: self.capacity.give_back(size))
        return await asyncio.wrap_future(future)


class Queues:
    def __init__(self) -> None:
        # These two are limited in tokens. Their threads mostly wait for a model, which runs requests in batches. Small
        # requests need many threads to fill a batch between them, while a large request fills its own.
        self._small = Queue("small", threads=96, limit=settings.QUEUE_TOKENS // 4)
        self._large = Queue("large", threads=8, limit=settings.QUEUE_TOKENS)
        metrics.watch_queue("small", self._small.capacity)
        metrics.watch_queue("large", self._large.capacity)
        # The others are limited in requests.
        self._uploads = Queue("uploads", threads=16, limit=16)
        self._by_name = {
            "health": Queue("health", threads=2, limit=1024),
            "pages": Queue("pages", threads=16, limit=256),
            "photos": Queue("photos", threads=6, limit=24),  # Each thread may hold a request's photos in memory.
        }

    def for_upload(self, workload: Workload) -> Queue:
        """The queue for a body that is too large to be read ahead. Its thread waits while the client sends it."""
        return self._by_name["photos"] if workload.queue == "photos" else self._uploads

    def choose(self, workload: Workload, size: int) -> tuple[Queue, int]:
        """The queue for a request of `size` bytes that has been read whole, and the room that it takes there."""
        if workload.queue != "text":
            return self._by_name[workload.queue], 1
        tokens = max(_LEAST_TOKENS, size // _BYTES_A_TOKEN)
        return self._small if tokens <= _SMALL_TOKENS else self._large, tokens
