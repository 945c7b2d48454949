"""Errors that arise outside a view: JSON on API routes, a page elsewhere."""

import sys

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from inference import faults


def too_large_message(limit: int) -> str:
    size = f"{limit / 2**30:g} GB" if limit >= 2**30 else f"{limit / 2**20:.3g} MB"
    return f"The request is larger than the limit of {size}."


def too_large(request: HttpRequest, limit: int) -> HttpResponse:
    return error_response(request, 413, "body_too_large", f"{too_large_message(limit)} Go back and send less.")


def locked_out(request: HttpRequest, *_details: object) -> HttpResponse:
    wait = settings.AXES_COOLOFF_TIME.seconds
    message = f"Too many failed logins. Try again in {wait // 60} minutes."
    return error_response(request, 429, "locked_out", message, {"Retry-After": str(wait)})


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return too_large(request, settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
    if isinstance(exception, DisallowedHost):
        message = "This server does not answer to that host name. Its admin can add it to GROUNDEDBERT_ALLOWED_HOSTS."
        return error_response(request, 400, "unknown_host", message)
    return error_response(request, 400, "bad_request", "The request is malformed, or has too many fields.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 404, "not_found", "There is nothing at this address, or it has expired.")


def server_error(request: HttpRequest) -> HttpResponse:
    if fault := faults.recognise(sys.exception()):  # Django calls this while it handles the exception.
        return error_response(request, fault.status, fault.code, fault.message, {"Retry-After": "30"})
    return error_response(request, 500, "server_error", "Something went wrong on the server. Its log has the cause.")


def error_body(request: HttpRequest, status: int, **body: object) -> dict[str, object]:
    """Clients of Text Embeddings Inference also expect one of its own names for the kind of error."""
    if request.path_info.startswith("/tei/"):
        kind = "Validation" if status < 500 else "Unhealthy" if status == 503 else "Backend"
        body["error_type"] = "Overloaded" if body["code"] in ("overloaded", "rate_limited") else kind
    return body


def error_response(
    request: HttpRequest, status: int, code: str, message: str, headers: dict[str, str] | None = None
) -> HttpResponse:
    if request.path_info.startswith(settings.API_PREFIXES + settings.PROBE_PATHS):
        return JsonResponse(error_body(request, status, error=message, code=code), status=status, headers=headers)
    page = render_to_string("pages/error.html", {"status": status, "message": message})
    return HttpResponse(page, status=status, headers=headers)
