"""Errors that arise outside a view: JSON on API routes, a page elsewhere."""

import sys
from typing import Any

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware import csrf
from django.template.loader import render_to_string

from inference.storage import faults
from inference.web.tei_errors import tei_error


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


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Django's `reason` is written for developers, so this gives the likely cause and its remedy instead."""
    if reason == csrf.REASON_NO_CSRF_COOKIE:
        message = "Your browser sent no cookie with this form. Allow cookies for this site, then reload the form."
    elif reason.startswith(("Origin checking", "Referer checking")):
        message = (
            "This form does not seem to come from this site. Open it here and send it again. If that fails, "
            "the site's admin should check that its proxy passes on the Host header, and set GROUNDEDBERT_HTTPS."
        )
    else:
        message = "This form has expired, as forms do when you log in from another tab. Go back and reload it."
    return error_response(request, 403, "csrf_failed", f"Nothing was changed. {message}")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 404, "not_found", "There is nothing at this address, or it has expired.")


def server_error(request: HttpRequest) -> HttpResponse:
    if fault := faults.recognise(sys.exception()):  # Django calls this while it handles the exception.
        return error_response(request, fault.status, fault.code, fault.message, {"Retry-After": "30"})
    return error_response(request, 500, "server_error", "Something went wrong on the server. Its log has the cause.")


def api_error(request: HttpRequest, status: int, body: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    """The status and the body that the clients of this route expect."""
    if not request.path_info.startswith("/tei/"):
        return status, body
    status, kind = tei_error(status, body["code"])
    return status, body | {"error_type": kind}


def error_response(
    request: HttpRequest, status: int, code: str, message: str, headers: dict[str, str] | None = None
) -> HttpResponse:
    if request.path_info.startswith(settings.API_PREFIXES + settings.HEALTH_PATHS):
        status, body = api_error(request, status, {"error": message, "code": code})
        return JsonResponse(body, status=status, headers=headers)
    page = render_to_string("pages/error.html", {"status": status, "message": message})
    return HttpResponse(page, status=status, headers=headers)
