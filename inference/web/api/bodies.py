"""Reading a request's body into the pydantic model that declares it."""

import json
from typing import Annotated, Any, TypeVar

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from pydantic import BaseModel, ConfigDict, Field, SkipValidation, ValidationError, WithJsonSchema, model_validator
from rest_framework.request import Request

from groundedbert.errors import InputError
from groundedbert.text.checks import MAX_CHARACTERS
from inference.web.errors import HttpError, too_large
from inference.web.middleware import declared_length

JSON, MULTIPART = "application/json", "multipart/form-data"
ANOTHER_MODEL = "An offered checkpoint, instead of the default."

Text = SkipValidation[Annotated[str, Field(min_length=1, max_length=MAX_CHARACTERS)]]
"""A text for a model. It is passed on as it was sent, even if it is missing or no string, because the model's pipeline
checks it. That way the API, the pages and the library refuse the same texts in the same words."""
Photo = Annotated[UploadedFile, WithJsonSchema({"type": "string", "format": "binary"})]
Photos = SkipValidation[Annotated[list[Photo], Field(min_length=1, max_length=settings.MAX_PHOTOS)]]
"""Like a `Text`, they are checked by the code that decodes them."""
ModelName = Annotated[str | None, Field(description=ANOTHER_MODEL)]

_TYPES = {
    "string_type": "a string",
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a number",
    "list_type": "a list",
    "model_type": "an object",
}


class Body(BaseModel):
    # Values are never converted, so "yes" is not taken for true. Unknown keys are ignored.
    model_config = ConfigDict(strict=True, arbitrary_types_allowed=True)

    @model_validator(mode="before")
    @classmethod
    def _missing_is_null(cls, sent: object) -> object:
        """A required key that is left out is reported like one that is null."""
        if not isinstance(sent, dict):
            return sent
        return {name: None for name, field in cls.model_fields.items() if field.is_required()} | sent


B = TypeVar("B", bound=BaseModel)


def parse(declaration: type[B], sent: dict[str, Any]) -> B:
    """Raises an `InputError` for the first fault. A declaration's own validators may raise one too."""
    try:
        return declaration.model_validate(sent)
    except ValidationError as error:
        fault = error.errors()[0]
    name = next((part for part in reversed(fault["loc"]) if isinstance(part, str)), None)
    index = next((part for part in fault["loc"] if isinstance(part, int)), None)
    if fault["input"] is None:
        raise InputError(f"{name} is missing.", "required", name, index)
    is_word_expected = fault["type"] == "literal_error" and not isinstance(fault["input"], str)
    if expected := _TYPES.get("string_type" if is_word_expected else fault["type"]):
        raise InputError(f"{name} must be {expected}.", "wrong_type", name, index)
    raise InputError(f"{name} {fault['msg'].removeprefix('Input ')}.", "invalid", name, index)


def read_json(request: Request) -> dict[str, Any]:
    if media_type(request) != JSON:
        raise HttpError(415, "unsupported_media_type", f"Send JSON, with the header Content-Type: {JSON}.")
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if declared_length(request.META) > limit:
        raise too_large(limit)
    # Java's and .NET's clients send a body in chunks, with no length. Django's own stream would take that as empty.
    stream = request.META["wsgi.input"] if request.META.get("wsgi.input_terminated") else request.stream
    body = stream.read(limit + 1) if stream else b""
    if len(body) > limit:
        raise too_large(limit)
    try:
        content = json.loads(body)
    except RecursionError:
        raise InputError("The JSON is nested too deeply.", "malformed_json") from None
    except ValueError as error:
        raise InputError(f"The body is not valid JSON: {error}", "malformed_json") from None
    if not isinstance(content, dict):
        raise InputError("The body must be a JSON object.", "wrong_type")
    return content


def check_upload(request: Request, limit: int) -> None:
    """Refuses, before any of it is read, a body that is not a multipart form of at most `limit` bytes."""
    if media_type(request) != MULTIPART:
        raise HttpError(415, "unsupported_media_type", f"Send the fields and the files as {MULTIPART}.")
    if not (length := declared_length(request.META)):
        raise HttpError(411, "length_required", "An upload needs a Content-Length header.")
    if length > limit:
        raise too_large(limit)


def media_type(request: Request) -> str:
    return request.content_type.partition(";")[0].strip().lower()
