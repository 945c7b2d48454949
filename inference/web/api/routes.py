from django.urls import URLPattern, re_path
from rest_framework.views import APIView


def api_route(path: str, view: type[APIView]) -> URLPattern:
    """Every route works with and without a trailing slash."""
    return re_path(f"^{path}/?$", view.as_view())
