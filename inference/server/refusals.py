"""The front's own answers. They are made once, because under overload there are thousands a second."""

from dataclasses import dataclass
from functools import lru_cache

from corsheaders.middleware import CorsMiddleware
from csp.middleware import CSPMiddleware
from django.http import HttpRequest

from groundedbert.errors import OverloadedError
from inference.server.bridge import Environ, Reply
from inference.serving.model import NotReadyError
from inference.web.errors import HttpError, error_response


@dataclass(frozen=True)
class Reason:
    status: int
    code: str
    message: str


RATE_LIMITED = Reason(
    429, "rate_limited", "You have sent too many requests. Wait a little, or send your inputs as batches."
)
OVERLOADED = Reason(503, OverloadedError.code, str(OverloadedError()))
STARTING = Reason(503, NotReadyError.code, "The server is starting, and its models are not ready. Try again shortly.")
ADDRESS_TOO_LONG = Reason(414, "address_too_long", "This address is too long. Open it without the part after the “?”.")


def refusal(environ: Environ, reason: Reason, wait: int | None = None) -> Reply:
    """`wait` is the seconds after which the same request may succeed."""
    return _made(environ["PATH_INFO"], environ.get("HTTP_ORIGIN"), reason, wait)


@lru_cache(maxsize=256)
def _made(path: str, origin: str | None, reason: Reason, wait: int | None) -> Reply:
    request = HttpRequest()
    request.path = request.path_info = path
    request.META = {"HTTP_ORIGIN": origin} if origin else {}
    response = error_response(request, HttpError(reason.status, reason.code, reason.message, retry_after=wait))
    CSPMiddleware(lambda _request: response)(request)  # Each adds its headers to the response.
    CorsMiddleware(lambda _request: response)(request)
    return Reply.of(response)
