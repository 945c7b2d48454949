"""gunicorn's asyncio worker, with the limits on slow clients that it lacks."""

import asyncio
import math
import threading
import time
from typing import Any

from gunicorn.asgi.protocol import ASGIProtocol
from gunicorn.workers.gasgi import ASGIWorker

_CHECK_SECONDS = 1


class Connection(ASGIProtocol):
    """A connection that is closed when its client is too slow to send a header or a body, or stops reading.

    One repeating timer checks all three, because a timeout around each step would double the front's cost.
    """

    def connection_made(self, transport: Any) -> None:
        self.closed, self.refused_at = threading.Event(), -math.inf
        self.body_due = math.inf
        """When the next piece of the body must have arrived. `Body` sets this while it waits for one."""
        self._answering, self._unsent = 0, 0
        self._idle_since = self._read_at = time.monotonic()
        self.app = self._answer
        super().connection_made(transport)
        self._timer: asyncio.TimerHandle = self.worker.loop.call_later(_CHECK_SECONDS, self._check)

    def resume_writing(self) -> None:
        self._read_at = time.monotonic()
        super().resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
        self._timer.cancel()
        super().connection_lost(exc)

    async def _answer(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        self._answering += 1
        try:
            await self.worker.asgi(scope | {"connection": self}, receive, send)
        finally:
            self._answering -= 1
            self._idle_since = time.monotonic()

    def _check(self) -> None:
        now, unsent = time.monotonic(), self.transport.get_write_buffer_size()
        if not unsent or unsent != self._unsent:
            self._unsent, self._read_at = unsent, now
        # A server that is stopping waits only for the request that a client may already be sending.
        patience = self.cfg.keepalive if self.worker.alive else _CHECK_SECONDS
        is_idle = not self._answering and not unsent and now > self._idle_since + patience
        if is_idle or now > min(self.body_due, self._read_at + self.cfg.keepalive):
            self.transport.abort()
        else:
            self._timer = self.worker.loop.call_later(_CHECK_SECONDS, self._check)


class Worker(ASGIWorker):
    def run(self) -> None:
        """Makes gunicorn use our `Connection` and its own `backlog` setting. It has no option for either."""
        # This looks for the HTTP parser written in C. Called first on a subclass, it would not find it.
        ASGIProtocol._check_h1c_protocol_available()
        listen, backlog = self.loop.create_server, self.cfg.backlog
        self.loop.create_server = lambda _plain, **options: listen(lambda: Connection(self), backlog=backlog, **options)
        super().run()
