"""Records each request in the access log and in the metrics. Neither gets anything that a visitor typed."""

import logging
import random
import re
from functools import cache
from http import HTTPMethod

from django.conf import settings

from inference.server.per_second import PerSecondLimit
from inference.server.wsgi_adapter import Environ
from inference.serving import metrics
from inference.serving.live import live_models
from inference.web.workloads import route_of

logger = logging.getLogger("inference.access_log")

_logged_refusals = PerSecondLimit(20)  # A flood must not fill the disk. The metrics count every refusal.

_REQUEST_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_ROUTE_SYNTAX = re.compile(r"^\^|/?\??\$$")
_NAMED_GROUP = re.compile(r"\(\?P(<\w+>)[^)]*\)")


def request_id_of(environ: Environ) -> str:
    """The id that the proxy or the client has sent, so that their logs and ours can be joined, or else a new one."""
    given: str = environ.get("HTTP_X_REQUEST_ID", "")
    return given if _REQUEST_ID.fullmatch(given) else f"{random.getrandbits(128):032x}"


def record(environ: Environ, status: int, sent: int, seconds: float) -> None:
    """A path or a method may be a sentence that was pasted in the wrong place, so only our own words are logged."""
    route = _route(environ["PATH_INFO"])
    label = "/admin/" if route and route.startswith("/admin/") else route or "other"
    metrics.REQUESTS.labels(label, status).inc()
    if status not in (429, 503):
        metrics.LATENCY.labels(label).observe(seconds)
    elif not _logged_refusals.allows_another():
        return
    method = environ["REQUEST_METHOD"] if environ["REQUEST_METHOD"] in HTTPMethod.__members__ else "-"
    logger.info('"%s %s" %d %d %dms', method, route if route and status != 404 else "-", status, sent, 1000 * seconds)


def _route(path: str) -> str | None:
    """The URL pattern that `path` matches, with a placeholder for each part that the visitor chooses.

    The name of a served task is filled in. An admin has chosen it, so it is not private, and there are few of them.
    """
    match = route_of(path).match
    if match is None:
        return settings.STATIC_URL if path.startswith(settings.STATIC_URL) else None
    route, task = _readable(match.route), match.kwargs.get("task")
    return route.replace("<task>", task) if task and task in live_models.loaded.tasks else route


@cache
def _readable(pattern: str) -> str:
    return "/" + _NAMED_GROUP.sub(r"\1", _ROUTE_SYNTAX.sub("", pattern))
