from collections.abc import Callable, Mapping
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import resolve, reverse

from inference.access import has_key
from inference.error_views import too_large

Handler = Callable[[HttpRequest], HttpResponse]


def declared_length(environ: Mapping[str, Any]) -> int:
    length = str(environ.get("CONTENT_LENGTH", ""))
    return int(length) if length.isdecimal() else 0


def answer_directly(get_response: Handler) -> Handler:
    """Probes and the routes that run a model have no use for the static files, sessions and logins further down."""

    def middleware(request: HttpRequest) -> HttpResponse:
        # By any host name: a balancer knows replicas by address.
        if request.path_info.removesuffix("/") in settings.PROBE_PATHS:
            return resolve(request.path_info).func(request)
        if not request.path_info.startswith(settings.MODEL_PREFIXES):
            return get_response(request)
        request.get_host()  # Refuses a host that is not allowed.
        match = resolve(request.path_info)
        return match.func(request, *match.args, **match.kwargs).render()

    return middleware


def limit_body(get_response: Handler) -> Handler:
    """Only uploads may have a large body. Django's own limit leaves files out, and would store anyone's on disk."""

    def middleware(request: HttpRequest) -> HttpResponse:
        length, limit = declared_length(request.META), settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        # API views set their own limits, after they have seen the token.
        if length > limit and not request.path_info.startswith(settings.API_PREFIXES):
            if request.user.is_staff and request.path_info.startswith("/admin/"):
                limit = settings.MAX_UPLOAD_BYTES
            elif request.path_info == reverse("files") and has_key(request):
                limit = settings.MAX_FILE_BYTES
            elif request.path_info == reverse("grounding") and has_key(request):
                limit = settings.MAX_PHOTO_BYTES
            if length > limit:
                return too_large(request, limit)
        return get_response(request)

    return middleware
