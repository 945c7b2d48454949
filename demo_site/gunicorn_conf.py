"""gunicorn's settings and hooks, as `serve` uses them."""

import gc
import logging
import os
import re
import sys
import time
from contextlib import suppress
from typing import Any

from gunicorn.arbiter import Arbiter
from gunicorn.http.errors import ParseException
from gunicorn.http.message import Request
from gunicorn.http.wsgi import Response
from gunicorn.workers.base import Worker

# One process holds the models, and its threads wait on their batchers: the engine already uses every core.
workers = 1
worker_class = "gthread"
threads = 96
keepalive = 30
limit_request_line = 8190  # Shared links carry their input.
# This watches the process, not a request, so a slow upload outlives it.
timeout = int(os.environ.get("GROUNDEDBERT_WORKER_TIMEOUT", "30"))
control_socket_disable = True

accesslog = "-"
access_log_format = '%(t)s "%(m)s %(U)s" %(s)s %(B)s %(M)sms'  # No query string and no referrer.

_DRAIN_SECONDS = 5
_REQUEST_TEXT = re.compile(r"(?<=^Invalid request from ).*|(?<=^Error handling request ).*", re.DOTALL)


def omit_request_text(record: logging.LogRecord) -> bool:
    """gunicorn quotes a request that it cannot parse or handle, with its query string or a header."""
    record.msg, record.args = _REQUEST_TEXT.sub("[omitted]", record.getMessage()), None
    return True


def on_starting(server: Arbiter) -> None:
    server.log.error_log.addFilter(omit_request_text)


def post_worker_init(worker: Worker) -> None:
    """Loads the models after the fork and before the first request, telling the arbiter meanwhile that all is well."""
    from inference.live import live_models

    # A thread that parses a large batch would hold the GIL for 5 ms at a time, several times in one small request.
    sys.setswitchinterval(0.001)
    live_models.start()
    while worker.alive and not live_models.first_load.wait(0.5):
        worker.notify()
    gc.freeze()  # What is loaded so far need not be walked again by every full collection.


def post_request(worker: Worker, request: Request, environ: dict[str, Any], response: Response | None) -> None:
    """Reads away the rest of a refused body. Most clients see an answer only once they have sent everything."""
    if response is None or (response.status_code or 0) < 400:
        return
    connection, deadline = environ["gunicorn.socket"], time.monotonic() + _DRAIN_SECONDS
    with suppress(OSError, ValueError, ParseException):  # ValueError: a timeout below zero.
        connection.settimeout(_DRAIN_SECONDS)
        while request.body.read(2**16):
            connection.settimeout(deadline - time.monotonic())
