"""Errors that arise outside a view: JSON on API routes, a page elsewhere."""

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render


def too_large_message(limit: int) -> str:
    size = f"{limit / 2**30:g} GB" if limit >= 2**30 else f"{limit / 2**20:.3g} MB"
    return f"The request is larger than the limit of {size}."


def too_large(request: HttpRequest, limit: int) -> HttpResponse:
    return _error(request, 413, "body_too_large", f"{too_large_message(limit)} Go back and send less.")


def locked_out(request: HttpRequest, *_details: object) -> HttpResponse:
    wait = settings.AXES_COOLOFF_TIME.seconds
    response = _error(request, 429, "locked_out", f"Too many failed logins. Try again in {wait // 60} minutes.")
    response["Retry-After"] = wait
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return too_large(request, settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
    if isinstance(exception, DisallowedHost):
        message = "This server does not answer to that host name. Its admin can add it to GROUNDEDBERT_ALLOWED_HOSTS."
        return _error(request, 400, "unknown_host", message)
    return _error(request, 400, "bad_request", "The request is malformed, or has too many fields.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error(request, 404, "not_found", "There is nothing at this address, or it has expired.")


def server_error(request: HttpRequest) -> HttpResponse:
    return _error(request, 500, "server_error", "Something went wrong on the server. Its log has the cause.")


def error_body(request: HttpRequest, status: int, **body: object) -> dict[str, object]:
    """Clients of Text Embeddings Inference also expect one of its own names for the kind of error."""
    if request.path_info.startswith("/tei/"):
        body["error_type"] = "Validation" if status < 500 else "Unhealthy" if status == 503 else "Backend"
    return body


def _error(request: HttpRequest, status: int, code: str, message: str) -> HttpResponse:
    if request.path_info.startswith(settings.API_PREFIXES):
        return JsonResponse(error_body(request, status, error=message, code=code), status=status)
    return render(request, "pages/error.html", {"status": status, "message": message}, status=status)
