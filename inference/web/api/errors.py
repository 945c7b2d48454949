"""One shape for every API error: `error`, `code`, and the `field` and batch `index` at fault."""

from typing import Any

from rest_framework import exceptions, views
from rest_framework.response import Response

from groundedbert.errors import EngineError, InputError, UnavailableError
from inference.web.error_views import api_error


class ApiError(exceptions.APIException):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message, code)
        self.status_code = status


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    response = _response(error, context)
    if response is not None:
        response.status_code, response.data = api_error(context["request"], response.status_code, response.data)
    return response


def describe(error: InputError | EngineError) -> dict[str, Any]:
    place = {key: value for key in ("field", "index") if (value := getattr(error, key, None)) is not None}
    batch = "images" if place.get("field") == "images" else "inputs"
    message = str(error) if error.index is None else f"{batch}[{error.index}]: {error}"
    return {"error": message, "code": error.code, **place}


def _response(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, InputError | EngineError):
        return Response(describe(error), status=400 if isinstance(error, InputError) else 500)
    if isinstance(error, UnavailableError):
        return Response({"error": str(error), "code": error.code}, status=503, headers={"Retry-After": "1"})
    response = views.exception_handler(error, context)
    if response is not None:
        detail = response.data["detail"]
        response.data = {"error": str(detail), "code": detail.code}
    return response
