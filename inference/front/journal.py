"""Each request's line in the log and its mark in the metrics. Neither has anything that a user typed."""

import logging
import random
import re
from functools import lru_cache
from urllib.parse import quote

from django.urls import Resolver404, resolve

from inference import metrics
from inference.front.bridge import Environ
from inference.front.quota import Quota

logger = logging.getLogger("inference.access_log")

_logged_refusals = Quota(20)  # A flood must not fill the disk. The metrics count every one.

_REQUEST_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_ROUTE_SYNTAX = re.compile(r"^\^|/?\??\$$")


def request_id_of(environ: Environ) -> str:
    """The proxy's or the client's, so that their logs and ours can be joined."""
    given: str = environ.get("HTTP_X_REQUEST_ID", "")
    return given if _REQUEST_ID.fullmatch(given) else f"{random.getrandbits(128):032x}"


def record(environ: Environ, status: int, sent: int, seconds: float) -> None:
    path = environ["PATH_INFO"]
    route = _route(path)
    metrics.REQUESTS.labels(route or "other", status).inc()
    if status not in (429, 503):
        metrics.LATENCY.labels(route or "other").observe(seconds)
    elif _logged_refusals.is_spent():
        return
    # A path that leads nowhere may be a sentence that was pasted in the wrong place.
    shown = quote(path) if route and status != 404 else "-"
    logger.info('"%s %s" %d %d %dms', environ["REQUEST_METHOD"], shown, status, sent, 1000 * seconds)


@lru_cache(maxsize=1024)
def _route(path: str) -> str | None:
    """One of a few names, whatever paths are asked for."""
    if path.startswith(("/admin/", "/static/")):
        return path[: path.index("/", 1) + 1]
    try:
        return "/" + _ROUTE_SYNTAX.sub("", resolve(path).route)
    except Resolver404:
        return None
