"""Receiving photos from a multipart request, for every page and route that takes some. They stay in memory."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.core.exceptions import TooManyFilesSent
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import MemoryFileUploadHandler
from django.http import HttpRequest
from django.http.multipartparser import MultiPartParserError

from groundedbert.errors import InputError
from inference.serving.decoder import decoder
from inference.serving.decoding_work import DecodedPhoto, decode_all


class _InMemory(MemoryFileUploadHandler):
    """Django would write a large photo to disk. The limit on a request's size already bounds the memory."""

    def handle_raw_input(self, *_details: Any, **_more: Any) -> None:
        self.activated = True


def read_photo_form(request: HttpRequest) -> dict[str, Any]:
    """The form's text fields, and under `images` its files. Nothing may have read the body before."""
    request.upload_handlers = [_InMemory(request)]
    try:
        return request.POST.dict() | {"images": request.FILES.getlist("images")}
    except TooManyFilesSent:
        raise _wrong_count("There are too many photos.", "batch_size") from None
    except MultiPartParserError as error:
        raise InputError("The body is not valid multipart/form-data.", "bad_request") from error


def decode_photos(files: Sequence[UploadedFile], *, with_previews: bool = False) -> list[DecodedPhoto]:
    if not files:
        raise _wrong_count("There is no photo.", "required")
    contents = [(str(file.name), file.read()) for file in files]
    return decoder.run(decode_all, contents, with_previews, settings.HOME / "decoding.lock")


def _wrong_count(fault: str, code: str) -> InputError:
    return InputError(f"{fault} Send 1 to {settings.MAX_PHOTOS} photos, as files in the field images.", code, "images")
