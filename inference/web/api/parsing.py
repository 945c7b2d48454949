"""From a request's bytes to what it asks for."""

import json
from dataclasses import dataclass
from typing import Any, TypeVar

from django.conf import settings
from rest_framework.request import Request

from groundedbert.errors import InputError
from groundedbert.tasks.task import Task
from inference.web.api.errors import ApiError
from inference.web.error_views import too_large_message
from inference.web.middleware import declared_length

MAX_BATCH = 256
MAX_EXPLAINED = 16
_OPTIONS = {"model", "truncate", "explain"}
_KINDS = {str: "a string", bool: "true or false", int: "a whole number", list: "a list", dict: "an object"}

T = TypeVar("T")


@dataclass(frozen=True)
class Question:
    inputs: list[list[object]]
    """Unchecked: the predictor checks texts, the same way for every interface."""
    is_batch: bool
    model: str | None
    truncate: bool
    explain: bool


def media_type(request: Request) -> str:
    return request.content_type.partition(";")[0].strip().lower()


def check_length(request: Request, limit: int) -> None:
    if declared_length(request.META) > limit:
        raise ApiError(413, "body_too_large", too_large_message(limit))


def check_upload(request: Request, limit: int) -> None:
    if not declared_length(request.META):
        raise ApiError(411, "length_required", "An upload needs a Content-Length header.")
    check_length(request, limit)


def read_object(request: Request) -> dict[str, Any]:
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
        content = json.loads(body)
    except RecursionError:
        raise ApiError(400, "malformed_json", "The JSON is nested too deeply.") from None
    except ValueError as error:
        raise ApiError(400, "malformed_json", f"The body is not valid JSON: {error}") from None
    if not isinstance(content, dict):
        raise InputError("The body must be a JSON object.", "wrong_type")
    return content


def option(body: dict[str, Any], name: str, kind: type[T]) -> T | None:
    value = body.get(name)
    if value is not None and type(value) is not kind:
        raise InputError(f"{name} must be {_KINDS[kind]}.", "wrong_type", name)
    return value


def check_batch_size(items: list[T], most: int = MAX_BATCH) -> list[T]:
    if not 1 <= len(items) <= most:
        raise InputError(f"A batch holds 1 to {most} inputs, and this has {len(items)}.", "batch_size", "inputs")
    return items


def parse_question(task: Task, body: dict[str, Any]) -> Question:
    model, truncate, explain = option(body, "model", str), option(body, "truncate", bool), option(body, "explain", bool)
    is_batch = "inputs" in body
    items = _batch(task, body, MAX_EXPLAINED if explain else MAX_BATCH) if is_batch else [body]
    inputs = [[item.get(name) for name in task.field_names] for item in items]
    return Question(inputs, is_batch, model, bool(truncate), bool(explain))


def _batch(task: Task, body: dict[str, Any], most: int) -> list[dict[str, Any]]:
    fields = " and ".join(task.field_names)
    if any(name in body for name in task.field_names):
        raise InputError(f"Send either inputs or {fields}, not both.", "conflicting_fields", "inputs")
    items = check_batch_size(option(body, "inputs", list) or [], most)
    for index, item in enumerate(items):
        if not isinstance(item, dict):
            raise InputError(f"Each input must be an object with {fields}.", "wrong_type", "inputs", index)
        for name in _OPTIONS & item.keys():
            raise InputError(f"The option {name} goes beside inputs, not inside.", "conflicting_fields", name, index)
    return items
