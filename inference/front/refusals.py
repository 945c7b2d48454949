"""The front's own answers. They are made once, because under overload there are thousands a second."""

from functools import lru_cache

from corsheaders.middleware import CorsMiddleware
from csp.middleware import CSPMiddleware
from django.http import HttpRequest

from groundedbert.errors import OverloadedError
from inference.error_views import error_response
from inference.front.bridge import Environ, Reply

_REASONS = {
    429: ("rate_limited", "You have sent too many requests. Wait a little, or send your inputs as batches."),
    503: (OverloadedError.code, str(OverloadedError())),
}


def refusal(environ: Environ, status: int, wait: int = 1) -> Reply:
    return _made(environ["PATH_INFO"], environ.get("HTTP_ORIGIN"), status, wait)


@lru_cache(maxsize=256)
def _made(path: str, origin: str | None, status: int, wait: int) -> Reply:
    request = HttpRequest()
    request.path = request.path_info = path
    request.META = {"HTTP_ORIGIN": origin} if origin else {}
    response = error_response(request, status, *_REASONS[status], {"Retry-After": str(wait)})
    CSPMiddleware(lambda _request: response)(request)  # Each adds its headers to the response.
    CorsMiddleware(lambda _request: response)(request)
    return Reply.of(response)
