"""From a request's bytes to what it asks for."""

import json
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from rest_framework.request import Request

from groundedbert.errors import InputError
from groundedbert.tasks import Task
from inference.api.errors import ApiError
from inference.error_views import too_large_message
from inference.middleware import declared_length

MAX_BATCH = 256
_OPTIONS = {"model": (str, "a string"), "truncate": (bool, "true or false")}


@dataclass(frozen=True)
class Question:
    inputs: list[list[object]]
    """Unchecked: the predictor checks texts, the same way for every interface."""
    is_batch: bool
    model: str | None
    truncate: bool


def media_type(request: Request) -> str:
    return request.content_type.partition(";")[0].strip().lower()


def check_length(request: Request, limit: int) -> None:
    if declared_length(request) > limit:
        raise ApiError(413, "body_too_large", too_large_message(limit))


def read_json(request: Request) -> Any:
    if media_type(request) != "application/json":
        raise ApiError(415, "unsupported_media_type", "Send JSON, with the header Content-Type: application/json.")
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    check_length(request, limit)
    # Django takes a chunked body, as Java's and .NET's clients send it, for an empty one.
    stream = request.META["wsgi.input"] if request.META.get("wsgi.input_terminated") else request.stream
    body = stream.read(limit + 1) if stream else b""
    if len(body) > limit:
        raise ApiError(413, "body_too_large", too_large_message(limit))
    try:
        return json.loads(body)
    except RecursionError:
        raise ApiError(400, "malformed_json", "The JSON is nested too deeply.") from None
    except ValueError as error:
        raise ApiError(400, "malformed_json", f"The body is not valid JSON: {error}") from None


def parse_question(task: Task, body: Any) -> Question:
    if not isinstance(body, dict):
        raise InputError(f"The body must be a JSON object with {_fields(task)}, or with inputs.", "wrong_type")
    for name, (kind, expected) in _OPTIONS.items():
        if body.get(name) is not None and not isinstance(body[name], kind):
            raise InputError(f"The option {name} must be {expected}.", "wrong_type", name)
    if body.get("explain"):
        raise InputError("This server does not give explanations.", "unsupported_option", "explain")
    is_batch = "inputs" in body
    items = _batch(task, body) if is_batch else [body]
    inputs = [[item.get(name) for name in task.field_names] for item in items]
    return Question(inputs, is_batch, body.get("model"), bool(body.get("truncate")))


def _batch(task: Task, body: dict[str, Any]) -> list[dict[str, Any]]:
    items = body["inputs"]
    if any(name in body for name in task.field_names):
        raise InputError(f"Send either inputs or {_fields(task)}, not both.", "conflicting_fields", "inputs")
    if not isinstance(items, list):
        raise InputError(f"The inputs must be a list of objects with {_fields(task)}.", "wrong_type", "inputs")
    if not 1 <= len(items) <= MAX_BATCH:
        raise InputError(f"A batch holds 1 to {MAX_BATCH} inputs, and this has {len(items)}.", "batch_size", "inputs")
    for index, item in enumerate(items):
        if not isinstance(item, dict):
            raise InputError(f"Each input must be an object with {_fields(task)}.", "wrong_type", "inputs", index)
        for name in _OPTIONS.keys() & item.keys():
            raise InputError(f"The option {name} goes beside inputs, not inside.", "conflicting_fields", name, index)
    return items


def _fields(task: Task) -> str:
    return " and ".join(task.field_names)
