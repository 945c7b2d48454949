"""A multipart request with a caption and photos, which the page and the API answer alike."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.core.exceptions import TooManyFilesSent
from django.core.files.uploadhandler import MemoryFileUploadHandler
from django.http import HttpRequest
from PIL import Image

from groundedbert.errors import InputError
from groundedbert.kinds.matcher.results import PhotoMatch
from inference.photos.service import check_caption, choose, helpers, offered
from inference.serving.live import live_models
from inference.serving.model import LiveModel


class _InMemory(MemoryFileUploadHandler):
    """Whatever a photo's size, which the request's limit bounds."""

    def handle_raw_input(self, *_details: Any, **_more: Any) -> None:
        self.activated = True


@dataclass(frozen=True)
class Answer:
    model: LiveModel
    names: list[str]
    photos: list[Image.Image]
    matches: list[PhotoMatch]
    is_substitute: bool
    """Whether the default has answered because the model that was asked for is not offered."""


def answer(request: HttpRequest, *, may_substitute: bool = False) -> Answer:
    """With `may_substitute`, the default answers for a model that an admin has withdrawn since the page was opened."""
    request.upload_handlers = [_InMemory(request)]
    how_many = f"Send 1 to {settings.MAX_PHOTOS} photos, as files in the field images."
    try:
        files = request.FILES.getlist("images")
    except TooManyFilesSent:
        raise InputError(f"There are too many photos. {how_many}", "batch_size", "images") from None
    loaded, name = live_models.loaded, request.POST.get("model")
    is_substitute = may_substitute and bool(name) and all(model.name != name for model in offered(loaded))
    model = choose(loaded, None if is_substitute else name)
    caption = check_caption(model, request.POST.get("caption"))
    if not files:
        raise InputError(f"There is no photo. {how_many}", "required", "images")
    loading, names = helpers.model(model), [str(file.name) for file in files]
    photos = helpers.decode([(f"“{file.name}”", file.read()) for file in files])
    return Answer(model, names, photos, loading.match(caption, photos), is_substitute)
