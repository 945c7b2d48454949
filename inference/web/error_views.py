"""The views that Django calls for errors that arise outside our own views."""

import sys

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.middleware import csrf

from inference.web.errors import HttpError, error_response, too_large


def body_too_large(request: HttpRequest, limit: int) -> HttpResponse:
    return error_response(request, too_large(limit, "Go back and send less."))


def locked_out(request: HttpRequest, *_details: object) -> HttpResponse:
    wait = settings.AXES_COOLOFF_TIME.seconds
    message = f"Too many failed logins. Try again in {wait // 60} minutes."
    return error_response(request, HttpError(429, "locked_out", message, retry_after=wait))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return body_too_large(request, settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
    if isinstance(exception, DisallowedHost):
        message = "This server does not answer to that host name. Its admin can add it to GROUNDEDBERT_ALLOWED_HOSTS."
        return error_response(request, HttpError(400, "unknown_host", message))
    return error_response(request, HttpError(400, "bad_request", "The request is malformed, or has too many fields."))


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
    return error_response(request, HttpError(403, "csrf_failed", f"Nothing was changed. {message}"))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, HttpError(404, "not_found", "There is nothing at this address, or it has expired."))


def server_error(request: HttpRequest) -> HttpResponse:
    return error_response(request, sys.exception())  # Django calls this while it handles the exception.
