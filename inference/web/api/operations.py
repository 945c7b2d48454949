"""Describing a route in the OpenAPI schema, by the pydantic models that parse its requests and write its answers."""

from collections.abc import Callable, Iterable
from typing import Any

from drf_spectacular.utils import OpenApiExample, OpenApiParameter, OpenApiResponse, extend_schema
from pydantic import BaseModel

from inference.web.api.bodies import ANOTHER_MODEL, JSON
from inference.web.errors import ErrorAnswer

Security = list[dict[str, list[str]]]

API_KEY: Security = [{"apiKey": []}, {}]
"""The empty entry says that a server without keys needs none."""
STAFF_TOKEN: Security = [{"staffToken": []}]
OPEN: Security = []

_ERRORS = {
    400: "The input cannot be judged.",
    401: "A key or token is needed.",
    403: "The token's user lacks the permission.",
    404: "There is no such thing.",
    411: "An upload needs a Content-Length.",
    413: "The body is too large.",
    415: "The body is not of the type that this route takes.",
    422: "The input cannot be judged.",
    424: "The model failed on this input.",
    429: "This client has sent too many requests. Retry-After says when to try again.",
    500: "The model failed on this input.",
    503: "The server is overloaded, or not ready. Retry-After says when to try again.",
    507: "The disk is full.",
}


def operation(
    name: str,
    summary: str,
    *,
    tag: str,
    answer: type[BaseModel] | None,
    body: type[BaseModel] | dict[str, Any] | None = None,
    example: object = None,
    model_in_query: bool = False,
    status: int = 200,
    errors: Iterable[int] = (400, 401, 413, 415, 429, 500, 503),
    security: Security = API_KEY,
) -> Callable[[Any], Any]:
    """A decorator for a view's `get` or `post`. The defaults are those of a route that runs a model on text.

    `body` is the declaration of a JSON body, or a declaration for each media type.
    """
    return extend_schema(
        operation_id=name,
        summary=summary,
        tags=[tag],
        parameters=[OpenApiParameter("model", str, description=ANOTHER_MODEL)] if model_in_query else [],
        request={JSON: body} if isinstance(body, type) else body,
        examples=[OpenApiExample("Example", example, request_only=True)] if example else [],
        responses={status: OpenApiResponse(answer, "OK")}
        | {code: OpenApiResponse(ErrorAnswer, _ERRORS[code]) for code in errors},
        auth=security,  # type: ignore[arg-type]
    )
