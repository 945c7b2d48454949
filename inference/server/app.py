"""The front, which every request passes first: its body is read, and it is refused or queued for Django."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from django.conf import settings

from groundedbert.engines.capacity import Capacity
from groundedbert.engines.scheduler import caller_left
from groundedbert.errors import AbandonedError, OverloadedError
from inference.logs import request_id
from inference.server import access_log
from inference.server.body import Body, Receive
from inference.server.clients import RateLimit, client_address
from inference.server.per_second import PerSecondLimit
from inference.server.queues import Queues
from inference.server.refusals import ADDRESS_TOO_LONG, OVERLOADED, RATE_LIMITED, STARTING, refusal
from inference.server.wsgi_adapter import Environ, Reply, Send, call, environ_of
from inference.serving.startup import startup
from inference.web.middleware import declared_length
from inference.web.workloads import PAGE, route_of

_BODIES_IN_MEMORY = 128 * 2**20
_CLIENT_LEFT = 499  # The status that nginx logs for a client that has left. It is never sent.
# Clients that ignore Retry-After and ask again at once could keep the processor busy with refusing them. So past this
# rate, a connection that was refused within the last second must wait for its next refusal.
_PROMPT_REFUSALS_A_SECOND = 500
_DELAYED_REFUSAL_SECONDS = 0.25
_STARTING_RETRY_SECONDS = 5


class Front:
    """An ASGI application around Django's WSGI one. `scope["connection"]` is the request's `Connection`."""

    def __init__(self, application: Callable[..., Any]) -> None:
        self._application, self._queues, self._memory = application, Queues(), Capacity(_BODIES_IN_MEMORY)
        self._prompt_refusals = PerSecondLimit(_PROMPT_REFUSALS_A_SECOND)
        self._rate_limit = RateLimit(settings.RATE_LIMIT) if settings.RATE_LIMIT else None

    async def __call__(self, scope: dict[str, Any], receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        began, environ, connection = time.monotonic(), environ_of(scope), scope["connection"]
        environ["REMOTE_ADDR"] = client_address(environ["REMOTE_ADDR"], environ.get("HTTP_X_FORWARDED_FOR", ""))
        request_id.set(access_log.request_id_of(environ))
        caller_left.set(connection.closed.is_set)
        body, status, sent = Body(receive, connection, self._memory), _CLIENT_LEFT, 0
        try:
            with suppress(AbandonedError):
                reply = await self._answer(environ, body)
                if _redirects_too_far(reply):
                    reply = refusal(environ, ADDRESS_TOO_LONG)
                elif reply.status in (429, 503):
                    if not self._prompt_refusals.allows_another() and began < connection.refused_at + 1:
                        await asyncio.sleep(_DELAYED_REFUSAL_SECONDS)
                    connection.refused_at = time.monotonic()
                if not connection.closed.is_set():
                    status = reply.status
                    sent = await reply.send(send, [("X-Request-ID", request_id.get())], scope["method"] != "HEAD")
                    await body.drain()
        finally:
            access_log.record(environ, status, sent, time.monotonic() - began)

    async def _answer(self, environ: Environ, body: Body) -> Reply:
        workload, method = route_of(environ["PATH_INFO"]).workload, environ["REQUEST_METHOD"]
        if workload.queue == "photos" and method != "POST":
            workload = PAGE
        is_limited = workload.runs_a_model and method != "OPTIONS"
        if is_limited and self._rate_limit and (wait := self._rate_limit.wait_for(environ["REMOTE_ADDR"])):
            return refusal(environ, RATE_LIMITED, wait)
        if workload.needs_models and not await startup.wait_for_models():
            return refusal(environ, STARTING, _STARTING_RETRY_SECONDS)
        work, limit = partial(call, self._application, environ), settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        try:
            if declared_length(environ) > limit:
                environ["wsgi.input"] = body.stream()
                return await self._queues.for_upload(workload).run(1, work)
            environ["wsgi.input"] = content = await body.read(limit)
            queue, size = self._queues.choose(workload, len(content.getvalue()) + len(environ["QUERY_STRING"]))
            return await queue.run(size, work)
        except OverloadedError:
            return refusal(environ, OVERLOADED)
        finally:
            body.release()


def _redirects_too_far(reply: Reply) -> bool:
    """A redirect repeats the address that was asked for, and escaping can make that ten times as long.

    No server would take the new address, and a proxy would count so large a header as this replica's failure.
    """
    is_redirect = 300 <= reply.status < 400
    return is_redirect and len(dict(reply.headers).get("Location", "")) > settings.LONGEST_LINK
