"""gunicorn's settings and hooks, as `serve` uses them."""

import gc
import logging
import resource
import sys

from django.conf import settings
from gunicorn.arbiter import Arbiter
from gunicorn.workers.base import Worker

# The engine already uses every core, so more processes would only hold more copies of the models.
workers = 1
worker_class = "inference.server.connections.Worker"
asgi_lifespan = "off"
keepalive = 30
limit_request_line = 8190  # Shared links carry their input.
# This limits how long the process may freeze. It does not limit a request, so a slow upload may take longer.
timeout = settings.WORKER_TIMEOUT
graceful_timeout = 60
control_socket_disable = True
forwarded_allow_ips = ",".join(map(str, settings.TRUSTED_PROXIES or settings.LOOPBACK))
forwarder_headers = ""

_OPEN_FILES = 65_536


def on_starting(server: Arbiter) -> None:
    logging.captureWarnings(True)  # A library's warning may quote a request, which `inference.logs` then leaves out.
    # An idle connection costs only a file descriptor, and the usual limit on those is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_OPEN_FILES, hard)), hard))


def post_fork(server: Arbiter, worker: Worker) -> None:
    # By default, a thread that parses a large batch holds the GIL for 5 ms at a time, and a small request would wait
    # for that several times.
    sys.setswitchinterval(0.001)
    # With the default of 700, a flood of requests makes the event loop spend much of its time collecting garbage.
    gc.set_threshold(20_000)
