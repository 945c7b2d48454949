"""Django middleware that treats each request as its view's workload says."""

from collections.abc import Callable, Mapping
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.template.response import SimpleTemplateResponse

from inference.web.access import has_key
from inference.web.error_views import body_too_large
from inference.web.workloads import ADMIN, PAGE, SERVER_HEALTH, Workload, route_of

Handler = Callable[[HttpRequest], HttpResponse]


def declared_length(environ: Mapping[str, Any]) -> int:
    length = str(environ.get("CONTENT_LENGTH", ""))
    return int(length) if length.isdecimal() else 0


def answer_directly(get_response: Handler) -> Handler:
    """Health checks and the API routes that run a model skip the later middleware, such as sessions and logins.

    They have no use for it, and it takes time.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        workload, match = route_of(request.path_info)
        # The server's health checks answer under any host name, because a load balancer knows replicas by address.
        if workload is not SERVER_HEALTH:
            if workload is PAGE or not request.path_info.startswith(settings.API_PREFIXES):
                return get_response(request)
            request.get_host()  # This refuses a host that is not allowed.
        assert match
        response: HttpResponse = match.func(request, *match.args, **match.kwargs)
        return response.render() if isinstance(response, SimpleTemplateResponse) else response

    return middleware


def limit_body(get_response: Handler) -> Handler:
    """Only uploads may have a large body. Django's own limit leaves files out, and would store anyone's on disk."""

    def middleware(request: HttpRequest) -> HttpResponse:
        length = declared_length(request.META)
        # API views check the length themselves, after they have checked the key or the token.
        if length > settings.DATA_UPLOAD_MAX_MEMORY_SIZE and not request.path_info.startswith(settings.API_PREFIXES):
            workload = route_of(request.path_info).workload
            # The view would send this redirect too, but only after the whole body had been read.
            if login_page := _login_needed(request, workload):
                return redirect_to_login(request.get_full_path(), login_page)
            if length > workload.largest_body:
                return body_too_large(request, workload.largest_body)
        return get_response(request)

    return middleware


def _login_needed(request: HttpRequest, workload: Workload) -> str | None:
    """The page where the sender of an upload must first log in or give a key, if they have not done so."""
    if workload is ADMIN:
        return None if request.user.is_staff else "admin:login"
    return "unlock" if workload.upload_setting and not has_key(request) else None
