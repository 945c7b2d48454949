"""Decodes visitors' photos in other processes, so that a file that crashes a decoder cannot take the server with it."""

import os
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from queue import LifoQueue
from typing import Any, TypeVar

from loky import ProcessPoolExecutor

from groundedbert.errors import UnavailableError
from inference.serving import decoding_work

T = TypeVar("T")

_PROCESSES = 2
_WORK_SECONDS = 120
_IDLE_SECONDS = 15 * 60
# The first keeps the working directory off the import path. The second spares numpy's threads, which go unused.
_ENVIRONMENT = {"PYTHONSAFEPATH": "1", "OPENBLAS_NUM_THREADS": "1"}


class PhotosFailedError(UnavailableError):
    code = "photos_failed"

    def __init__(self) -> None:
        super().__init__("The server's work on photos was cut short. Try again, or with fewer or smaller photos.")


class Decoder:
    """When a process dies, loky fails all the work of its pool. So each pool has one process and one request.

    loky starts a process when there is work for it, as a new program and not as a fork, and ends it when it is idle.
    """

    def __init__(self) -> None:
        # The pool that was used last is used next, so a second process starts only when requests overlap.
        self._free: LifoQueue[ProcessPoolExecutor | None] = LifoQueue()
        for _ in range(_PROCESSES):
            self._free.put(None)

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        pool = self._free.get()
        try:
            pool = _working(pool)
            return pool.submit(function, *arguments).result(_WORK_SECONDS)
        except (BrokenExecutor, TimeoutError) as error:
            if pool:
                pool.shutdown(wait=False, kill_workers=True)
            pool = None
            raise PhotosFailedError from error
        finally:
            self._free.put(pool)


def _working(pool: ProcessPoolExecutor | None) -> ProcessPoolExecutor:
    """`pool` if it still answers, and else a new one. A process that was killed while idle must fail no request."""
    if pool:
        with suppress(BrokenExecutor):
            pool.submit(int).result(_WORK_SECONDS)
            return pool
    return ProcessPoolExecutor(
        1, timeout=_IDLE_SECONDS, initializer=decoding_work.start, initargs=(os.getpid(),), env=_ENVIRONMENT
    )


decoder = Decoder()
