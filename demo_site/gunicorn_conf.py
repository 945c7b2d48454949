"""gunicorn's settings and hooks, as `serve` uses them."""

import logging
import os
import re

from gunicorn.arbiter import Arbiter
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

    live_models.start()
    while worker.alive and not live_models.first_load.wait(0.5):
        worker.notify()
