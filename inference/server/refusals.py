"""The answers that the front gives without Django. They are cached, because overload brings thousands a second."""

from dataclasses import replace
from functools import lru_cache

from corsheaders.middleware import CorsMiddleware
from csp.middleware import CSPMiddleware
from django.http import HttpRequest

from groundedbert.errors import OverloadedError
from inference.server.wsgi_adapter import Environ, Reply
from inference.serving.model import NotReadyError
from inference.web.errors import HttpError, error_response, http_error

RATE_LIMITED = HttpError(
    429, "rate_limited", "You have sent too many requests. Wait a little, or send your inputs as batches."
)
OVERLOADED = http_error(OverloadedError())
STARTING = http_error(NotReadyError("The server is starting, and its models are not ready. Try again shortly."))
ADDRESS_TOO_LONG = HttpError(
    414, "address_too_long", "This address is too long. Open it without the part after the “?”."
)


def refusal(environ: Environ, error: HttpError, wait: int | None = None) -> Reply:
    """`wait` is the seconds after which the same request may succeed, if that is not the error's usual time."""
    return _reply(environ["PATH_INFO"], environ.get("HTTP_ORIGIN"), error, wait or error.retry_after)


@lru_cache(maxsize=256)
def _reply(path: str, origin: str | None, error: HttpError, wait: int | None) -> Reply:
    request = HttpRequest()
    request.path = request.path_info = path
    request.META = {"HTTP_ORIGIN": origin} if origin else {}
    response = error_response(request, replace(error, retry_after=wait))
    CSPMiddleware(lambda _request: response)(request)  # Each middleware adds its headers to the response.
    CorsMiddleware(lambda _request: response)(request)
    return Reply(response.status_code, list(response.items()), response.content)
