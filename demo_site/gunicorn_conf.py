"""gunicorn's settings and hooks, as `serve` uses them."""

import gc
import logging
import re
import resource
import sys

from django.conf import settings
from gunicorn.arbiter import Arbiter
from gunicorn.workers.base import Worker

from demo_site.environment import parsed

# One process holds the models, and its threads wait on their batchers: the engine already uses every core.
workers = 1
worker_class = "demo_site.connections.Worker"
asgi_lifespan = "off"
keepalive = 30
limit_request_line = 8190  # Shared links carry their input.
# This watches the process and a silent client, not a whole request, so a slow upload outlives it.
timeout = parsed("WORKER_TIMEOUT", int, 30)
graceful_timeout = 60
control_socket_disable = True
forwarded_allow_ips = ",".join(map(str, settings.TRUSTED_PROXIES or settings.LOOPBACK))
forwarder_headers = ""

_OPEN_FILES = 65_536
_REQUEST_TEXT = re.compile(r"(?<=^Invalid request from ).*|(?<=^Error handling request ).*", re.DOTALL)


def omit_request_text(record: logging.LogRecord) -> bool:
    """gunicorn quotes a request that it cannot parse or handle, with its query string or a header."""
    record.msg, record.args = _REQUEST_TEXT.sub("[omitted]", record.getMessage()), None
    return True


def on_starting(server: Arbiter) -> None:
    server.log.error_log.addFilter(omit_request_text)
    # An idle connection costs only a file descriptor, and the usual limit on those is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_OPEN_FILES, hard)), hard))


def post_worker_init(worker: Worker) -> None:
    """Loads the models after the fork and before the first request, telling the arbiter meanwhile that all is well."""
    from inference.live import live_models

    # A thread that parses a large batch would hold the GIL for 5 ms at a time, several times in one small request.
    sys.setswitchinterval(0.001)
    live_models.start()
    while worker.alive and not live_models.first_load.wait(0.5):
        worker.notify()
    gc.freeze()  # What is loaded so far need not be walked again by every full collection.
    gc.set_threshold(20_000)  # Under a flood, the default of 700 has the event loop collecting much of the time.
