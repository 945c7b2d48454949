"""Each request's line in the log and its mark in the metrics. Neither has anything that a user typed."""

import logging
import random
import re
from functools import lru_cache
from http import HTTPMethod

from django.urls import Resolver404, resolve

from inference.server.bridge import Environ
from inference.server.quota import Quota
from inference.serving import metrics

logger = logging.getLogger("inference.access_log")

_logged_refusals = Quota(20)  # A flood must not fill the disk. The metrics count every one.

_REQUEST_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_ROUTE_SYNTAX = re.compile(r"^\^|/?\??\$$")
_NAMED_GROUP = re.compile(r"\(\?P(<\w+>)[^)]*\)")


def request_id_of(environ: Environ) -> str:
    """The proxy's or the client's, so that their logs and ours can be joined."""
    given: str = environ.get("HTTP_X_REQUEST_ID", "")
    return given if _REQUEST_ID.fullmatch(given) else f"{random.getrandbits(128):032x}"


def record(environ: Environ, status: int, sent: int, seconds: float) -> None:
    """A path or a method may be a sentence that was pasted in the wrong place, so only our own words are logged."""
    route = _route(environ["PATH_INFO"])
    label = "/admin/" if route and route.startswith("/admin/") else route or "other"
    metrics.REQUESTS.labels(label, status).inc()
    if status not in (429, 503):
        metrics.LATENCY.labels(label).observe(seconds)
    elif _logged_refusals.is_spent():
        return
    method = environ["REQUEST_METHOD"] if environ["REQUEST_METHOD"] in HTTPMethod.__members__ else "-"
    shown = _NAMED_GROUP.sub(r"\1", route) if route and status != 404 else "-"
    logger.info('"%s %s" %d %d %dms', method, shown, status, sent, 1000 * seconds)


@lru_cache(maxsize=1024)
def _route(path: str) -> str | None:
    """The URL pattern that `path` matches, which has a placeholder for each part that the visitor chooses."""
    if path.startswith("/static/"):
        return "/static/"
    try:
        return "/" + _ROUTE_SYNTAX.sub("", resolve(path).route)
    except Resolver404:
        return "/admin/" if path.startswith("/admin/") else None
