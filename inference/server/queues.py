"""Each kind of request has its own threads and its own bounded queue, so that no kind can starve another."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from django.conf import settings

from groundedbert.engines.capacity import Capacity
from groundedbert.engines.scheduler import caller_left
from groundedbert.errors import AbandonedError, OverloadedError
from inference.server.bridge import Environ, Reply
from inference.serving import metrics

# Tokenising a request would cost a good part of answering it, so its size is judged by its bytes.
_BYTES_A_TOKEN = 4
_SMALL_TOKENS = 512
_LEAST_TOKENS = 64


class Queue:
    def __init__(self, name: str, threads: int, limit: int) -> None:
        self._threads, self.capacity = ThreadPoolExecutor(threads, name), Capacity(limit)

    async def run(self, size: int, work: Callable[[], Reply]) -> Reply:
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
        # The threads wait on the batchers. Small requests need many, to fill batches; large ones fill their own.
        self._small = Queue("small", threads=96, limit=settings.QUEUE_TOKENS // 4)
        self._large = Queue("large", threads=8, limit=settings.QUEUE_TOKENS)
        # These count requests.
        self._probes = Queue("probes", threads=2, limit=1024)
        self._pages = Queue("pages", threads=16, limit=256)
        self.uploads = Queue("uploads", threads=16, limit=16)
        self.photos = Queue("photos", threads=6, limit=24)  # Each thread may hold a request's photos in memory.
        metrics.watch_queue("small", self._small.capacity)
        metrics.watch_queue("large", self._large.capacity)

    def choose(self, path: str, size: int) -> tuple[Queue, int]:
        """The queue for a request of `size` bytes, and the room that it takes there."""
        if not runs_a_model(path):
            return self._probes if _is_probe(path) else self._pages, 1
        tokens = max(_LEAST_TOKENS, size // _BYTES_A_TOKEN)
        return self._small if tokens <= _SMALL_TOKENS else self._large, tokens


def sends_photos(environ: Environ) -> bool:
    return environ["REQUEST_METHOD"] == "POST" and environ["PATH_INFO"].startswith(settings.PHOTO_PATHS)


def runs_a_model(path: str) -> bool:
    return path.startswith((*settings.MODEL_PREFIXES, "/result", "/zero-shot")) and not _is_probe(path)


def needs_models(path: str) -> bool:
    """Even a page that runs no model lists the offered ones."""
    return not path.startswith(("/admin/", "/static/")) and path.rstrip("/") not in settings.HEALTH_PATHS


def _is_probe(path: str) -> bool:
    """Ours, or that of a service whose routes we imitate."""
    path = path.rstrip("/")
    return path in settings.HEALTH_PATHS or (path.startswith(("/hf/", "/tei/")) and path.endswith("/health"))
