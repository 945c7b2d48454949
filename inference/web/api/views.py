"""What the API's views share: their addresses, the check of the key, and how answers and errors are sent."""

from typing import Any

from django.http import HttpResponse
from django.urls import URLPattern, re_path
from pydantic import BaseModel
from rest_framework.exceptions import APIException
from rest_framework.request import Request
from rest_framework.views import APIView

from inference.web.access import has_key, key_needed
from inference.web.api.bodies import JSON
from inference.web.errors import MODEL_ERRORS, HttpError, error_response


class JsonView(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """Answers in JSON whatever the caller's Accept header says."""
        return super().perform_content_negotiation(request, force=True)


class ModelView(JsonView):
    """A route that runs a model. If the server has API keys, it needs one."""

    def check_permissions(self, request: Request) -> None:
        if not has_key(request):
            raise key_needed()


def api_route(pattern: str, view: type[APIView], **arguments: str) -> URLPattern:
    """Every route works with and without a trailing slash. `arguments` are passed to the view."""
    return re_path(f"^{pattern}/?$", view.as_view(), arguments)


def respond(answer: BaseModel, status: int = 200, headers: dict[str, str] | None = None) -> HttpResponse:
    """A field that has its default value is left out, so give a default only to a field that may be absent."""
    return HttpResponse(answer.model_dump_json(exclude_defaults=True), JSON, status, headers=headers)


def handle_exception(error: Exception, context: dict[str, Any]) -> HttpResponse | None:
    """The REST framework's `EXCEPTION_HANDLER`. An unexpected error is left to Django, which logs it."""
    if isinstance(error, APIException):
        error = HttpError(error.status_code, str(error.get_codes()), str(error.detail))
    return error_response(context["request"], error) if isinstance(error, (HttpError, *MODEL_ERRORS)) else None
