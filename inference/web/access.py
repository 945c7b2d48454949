"""API keys. With none set, everything is open. With any, every route that runs a model needs one."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import quote

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.http import url_has_allowed_host_and_scheme

from inference.web.errors import HttpError

_COOKIE = "api_key"
_COOKIE_SECONDS = 30 * 24 * 3600


def has_key(request: HttpRequest) -> bool:
    """Whether the request may run a model. A key can be in a header, or in the cookie that the unlock page sets."""
    if not settings.API_KEYS:
        return True
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    offered = (token.strip() if scheme.lower() == "bearer" else "", request.headers.get("X-API-Key", ""))
    cookie = request.COOKIES.get(_COOKIE)
    return any(map(_is_key, offered)) or bool(
        cookie and any(constant_time_compare(cookie, _cookie_for(key)) for key in settings.API_KEYS)
    )


def key_needed() -> HttpError:
    return HttpError(401, "not_authenticated", "This server needs an API key. Send it as Authorization: Bearer KEY.")


def key_required(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """A decorator for a page. A visitor without a key is asked for one, and then comes back to the page."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if has_key(request):
            return view(request, *args, **kwargs)
        target = request.get_full_path()
        detour = f"{reverse('unlock')}?next={quote(target)}"
        # A long shared link does not fit into the unlock page's address, so then the page itself asks for the key.
        return redirect(detour) if len(detour) <= settings.LONGEST_LINK else unlock(request, target)

    return guarded


def unlock(request: HttpRequest, target: str = "") -> HttpResponse:
    """Asks for a key, and then goes on to `target`, or without one to the query's `next`."""
    key, target = request.POST.get("key", "").strip(), target or request.GET.get("next", "/")
    # Django calls any address past 2,048 characters unsafe. A query cannot lead to another site, so it is not checked.
    is_ours = target.startswith("/") and url_has_allowed_host_and_scheme(target.partition("?")[0], None)
    response = redirect(target if is_ours else "/")
    if _is_key(key):
        secure = request.is_secure()
        response.set_cookie(_COOKIE, _cookie_for(key), _COOKIE_SECONDS, secure=secure, httponly=True, samesite="Lax")
    elif not has_key(request):
        wrong = request.method == "POST"
        return render(request, "pages/unlock.html", {"wrong": wrong}, status=403 if wrong else 200)
    return response


def _is_key(text: str) -> bool:
    return any(constant_time_compare(text, key) for key in settings.API_KEYS)


def _cookie_for(key: str) -> str:
    """The cookie holds a hash of the key, so it hides the key, and stops working once the key is removed."""
    return salted_hmac(_COOKIE, key, algorithm="sha256").hexdigest()
