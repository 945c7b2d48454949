from collections.abc import Callable, Mapping
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.template.response import SimpleTemplateResponse
from django.urls import resolve, reverse

from inference.web.access import has_key
from inference.web.error_views import body_too_large

Handler = Callable[[HttpRequest], HttpResponse]


def declared_length(environ: Mapping[str, Any]) -> int:
    length = str(environ.get("CONTENT_LENGTH", ""))
    return int(length) if length.isdecimal() else 0


def answer_directly(get_response: Handler) -> Handler:
    """Probes and the routes that run a model have no use for the static files, sessions and logins further down."""

    def middleware(request: HttpRequest) -> HttpResponse:
        # By any host name: a balancer knows replicas by address.
        if request.path_info.removesuffix("/") in settings.HEALTH_PATHS:
            return resolve(request.path_info).func(request)
        if not request.path_info.startswith(settings.MODEL_PREFIXES):
            return get_response(request)
        request.get_host()  # Refuses a host that is not allowed.
        match = resolve(request.path_info)
        response = match.func(request, *match.args, **match.kwargs)
        return response.render() if isinstance(response, SimpleTemplateResponse) else response

    return middleware


def limit_body(get_response: Handler) -> Handler:
    """Only uploads may have a large body. Django's own limit leaves files out, and would store anyone's on disk."""

    def middleware(request: HttpRequest) -> HttpResponse:
        length = declared_length(request.META)
        # API views set their own limits, after they have seen the token.
        if length > settings.DATA_UPLOAD_MAX_MEMORY_SIZE and not request.path_info.startswith(settings.API_PREFIXES):
            if login_page := _login_needed(request):  # As the view would answer, but without reading the body.
                return redirect_to_login(request.get_full_path(), login_page)
            if length > (limit := _limit(request.path_info)):
                return body_too_large(request, limit)
        return get_response(request)

    return middleware


def _login_needed(request: HttpRequest) -> str | None:
    """The page to go to first, for one who sends an upload without being logged in or having a key."""
    if _is_admin_page(request.path_info):
        return None if request.user.is_staff else "admin:login"
    return "unlock" if request.path_info in _visitors_limits() and not has_key(request) else None


def _limit(path: str) -> int:
    if _is_admin_page(path):
        return settings.MAX_UPLOAD_BYTES
    return _visitors_limits().get(path, settings.DATA_UPLOAD_MAX_MEMORY_SIZE)


def _is_admin_page(path: str) -> bool:
    return path.startswith(reverse("admin:index")) and path != reverse("admin:login")


def _visitors_limits() -> dict[str, int]:
    return {reverse("files"): settings.MAX_FILE_BYTES, reverse("grounding"): settings.MAX_PHOTO_BYTES}
