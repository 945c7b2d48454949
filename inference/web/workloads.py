"""What kind of work a view does. Its queue, its rate limit and the size of its requests all follow from that.

A view declares this with a decorator, such as `@handles(PHOTOS)`. A view that declares nothing is a `PAGE`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeVar

from django.conf import settings
from django.urls import Resolver404, ResolverMatch, resolve

View = TypeVar("View", bound=Callable[..., Any])


@dataclass(frozen=True)
class Workload:
    queue: Literal["pages", "text", "photos", "health"]
    """Which of the server's queues its requests wait in. Those for text and photos count towards the rate limit."""
    upload_setting: str | None = None
    """The name of the setting that limits the size of its uploads. Without one, a body may have 4 MB."""
    needs_models: bool = True
    """Whether its requests must wait until a starting server has loaded its models."""

    @property
    def runs_a_model(self) -> bool:
        return self.queue in ("text", "photos")

    @property
    def largest_body(self) -> int:
        return int(getattr(settings, self.upload_setting or "DATA_UPLOAD_MAX_MEMORY_SIZE"))


PAGE = Workload("pages")
"""It runs no model, but it may list the offered ones."""
TEXT = Workload("text")
"""It runs a model on text."""
PHOTOS = Workload("photos", "MAX_PHOTO_BYTES")
"""A POST to it runs a model on photos. Any other request to it is treated like one for a page."""
FILE = Workload("pages", "MAX_FILE_BYTES")
"""It takes a visitor's file, and leaves it for the job worker."""
SERVER_HEALTH = Workload("health", needs_models=False)
"""It reports on the server, also while the server starts or is overloaded."""
MODEL_HEALTH = Workload("health")
"""It reports whether one model can answer, also while the server is overloaded."""
ADMIN = Workload("pages", "MAX_UPLOAD_BYTES", needs_models=False)
"""It is for staff, who may upload checkpoints."""
_PLAIN = Workload("pages", needs_models=False)
"""A static file, or the login page."""


def handles(workload: Workload) -> Callable[[View], View]:
    """Declares the workload of a view function, or of an API view's class and its subclasses."""

    def declare(view: View) -> View:
        view.workload = workload  # type: ignore[attr-defined]
        return view

    return declare


class Route(NamedTuple):
    """Where a path leads."""

    workload: Workload
    match: ResolverMatch | None
    """None for a static file, and for a path that leads nowhere."""


@lru_cache(maxsize=1024)
def route_of(path: str) -> Route:
    """The server, the middleware and the access log all ask this about each request, so the answer is cached."""
    if path.startswith(settings.STATIC_URL):
        return Route(_PLAIN, None)
    try:
        match = resolve(path)
    except Resolver404:
        return Route(PAGE, None)
    if match.app_name == "admin":  # Most of these views are Django's, so they cannot declare anything.
        return Route(_PLAIN if match.url_name == "login" else ADMIN, match)
    return Route(getattr(getattr(match.func, "view_class", match.func), "workload", PAGE), match)
