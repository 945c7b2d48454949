"""A request's body, from a client that may be slow or gone."""

import asyncio
import io
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from groundedbert.engines.capacity import Capacity
from groundedbert.errors import AbandonedError, OverloadedError
from inference.server.connections import Connection

Receive = Callable[[], Awaitable[dict[str, Any]]]

# A client is dropped once it is this many seconds behind one that sends at this rate.
_GRACE_SECONDS, _BYTES_A_SECOND = 30, 4096
_DRAIN_SECONDS = 5
_ALWAYS_READ = 2**16  # A body of up to this many bytes is read even when large ones have taken all the memory.


class Body:
    def __init__(self, receive: Receive, connection: Connection, memory: Capacity) -> None:
        """`memory` limits the bytes that all requests together hold while they wait or run."""
        self._receive, self._connection, self._memory = receive, connection, memory
        self._deadline, self._more, self._held = time.monotonic() + _GRACE_SECONDS, True, 0

    async def chunk(self) -> bytes:
        """The next piece of the body, or no bytes once it has ended."""
        while self._more:
            self._connection.body_due = self._deadline
            message = await self._receive()
            self._connection.body_due = math.inf
            if message["type"] == "http.disconnect":
                self._more = False
                raise AbandonedError
            self._more = message["more_body"]
            if content := message["body"]:
                self._deadline += len(content) / _BYTES_A_SECOND
                return bytes(content)
        return b""

    async def read(self, most: int) -> io.BytesIO:
        """The whole body, or only its start if it has more than `most` bytes."""
        buffer = io.BytesIO()
        while buffer.tell() <= most and (chunk := await self.chunk()):
            if buffer.tell() + len(chunk) > _ALWAYS_READ:
                if not self._memory.take(len(chunk)):
                    raise OverloadedError
                self._held += len(chunk)
            buffer.write(chunk)
        buffer.seek(0)
        return buffer

    def release(self) -> None:
        """Gives back the memory that `read` has taken."""
        self._memory.give_back(self._held)

    def stream(self) -> io.BufferedReader:
        """The body as a file for a thread to read. Django reads an upload only once it knows that it is allowed."""
        return io.BufferedReader(_Stream(self, asyncio.get_running_loop()))

    async def drain(self) -> None:
        """Reads and drops the rest of a refused body. Most clients read an answer only after sending all of it."""
        if self._more:
            with suppress(TimeoutError, AbandonedError):
                async with asyncio.timeout(_DRAIN_SECONDS):
                    while await self.chunk():
                        pass


class _Stream(io.RawIOBase):
    """The stream ends early if the client stalls or leaves, and Django discards a file that is cut short."""

    def __init__(self, body: Body, loop: asyncio.AbstractEventLoop) -> None:
        self._body, self._loop, self._rest = body, loop, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            with suppress(AbandonedError):
                self._rest = memoryview(asyncio.run_coroutine_threadsafe(self._body.chunk(), self._loop).result())
        part, self._rest = self._rest[: len(buffer)], self._rest[len(buffer) :]
        buffer[: len(part)] = part
        return len(part)
