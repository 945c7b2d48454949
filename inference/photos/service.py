"""The offered models that can score photos, each of which is loaded in a helper when it is first wanted."""

import logging
import threading
import time
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from PIL import Image

from groundedbert.checkpoints.config import HubModel
from groundedbert.errors import GroundedBERTError, InputError
from groundedbert.kinds.matcher.results import PhotoMatch
from groundedbert.text.checks import check_text
from groundedbert.text.language import check_english
from inference.photos import in_helper
from inference.photos.helper import Helper
from inference.serving.live import live_models
from inference.serving.loaded import LoadedModels
from inference.serving.model import LiveModel, NotReadyError

logger = logging.getLogger(__name__)

_WAIT_SECONDS = 45
_WORK_SECONDS = 120
_RETRY_SECONDS = 30


class State(StrEnum):
    FETCHING = "fetching"
    LOADING = "loading"
    READY = "ready"
    FAILED = "failed"


def offered(loaded: LoadedModels) -> list[LiveModel]:
    return loaded.offered("matching")


def choose(loaded: LoadedModels, name: str | None) -> LiveModel:
    return loaded.choose("matching", name or None)


def check_caption(model: LiveModel, caption: object) -> str:
    """What the matcher would refuse is refused here, before anything is loaded or decoded."""
    text = check_text(caption, "caption")
    check_english([text], ["caption"])
    model = live_models.loaded.models[model.name]
    if model.pipeline.tokenizer.encode((text,), truncate=True).truncated:
        limit = model.pipeline.tokenizer.max_length
        raise InputError(f"The caption is longer than the limit of {limit} tokens. Shorten it.", "too_long", "caption")
    return text


class PhotoModel:
    def __init__(self, model: LiveModel) -> None:
        assert model.config.grounding
        self._name, self._folder, self._grounding = model.name, model.folder, model.config.grounding
        self._helper, self._settled, self._retry_at = Helper(), threading.Event(), 0.0
        self.status = State.FETCHING, f"Fetching the image encoder, {self._grounding.image_encoder_name}…"
        threading.Thread(target=self._load, name="photo-loader", daemon=True).start()

    @property
    def has_ended(self) -> bool:
        return self._settled.is_set() and not self._helper.is_alive and time.monotonic() > self._retry_at

    def match(self, caption: str, photos: Sequence[Image.Image]) -> list[PhotoMatch]:
        self._settled.wait(_WAIT_SECONDS)
        state, message = self.status
        if state is not State.READY:
            raise NotReadyError(f"{message} Try again shortly.")
        return self._helper.call(in_helper.match, self._folder, caption, photos, seconds=_WORK_SECONDS)

    def _load(self) -> None:
        try:
            self._helper.call(in_helper.yield_to_text)
            if isinstance(self._grounding.image_encoder, HubModel):
                self._helper.call(in_helper.fetch, self._grounding.image_encoder)
            self.status = State.LOADING, f"Loading the image encoder, {self._grounding.image_encoder_name}…"
            self._helper.call(in_helper.match, self._folder, "A dog.", [Image.new("RGB", (1, 1))])
            self.status = State.READY, "The image encoder is ready."
        except Exception as error:
            is_known = isinstance(error, GroundedBERTError)
            logger.error("Cannot load %s for photos: %s", self._name, error, exc_info=not is_known)
            self._helper.stop()
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            name = self._grounding.image_encoder_name
            step = "fetched from the hub" if self.status[0] is State.FETCHING else "loaded"
            self.status = (
                State.FAILED,
                f"The image encoder, {name}, could not be {step}. The server's log has the cause.",
            )
        self._settled.set()


class Helpers:
    """Each is started again when it is wanted after it has ended."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._models: dict[Path, PhotoModel] = {}
        self._decoder: Helper | None = None

    def model(self, model: LiveModel) -> PhotoModel:
        with self._lock:
            self._models = {folder: each for folder, each in self._models.items() if not each.has_ended}
            if model.folder not in self._models:
                self._models[model.folder] = PhotoModel(model)
            return self._models[model.folder]

    def decode(self, files: Sequence[tuple[str, bytes]]) -> list[Image.Image]:
        """In a helper of its own, so that a bad file is refused at once even while a model loads."""
        return self._running_decoder().call(in_helper.decode_all, files, seconds=_WORK_SECONDS)

    def previews(self, photos: Sequence[Image.Image]) -> list[str]:
        return self._running_decoder().call(in_helper.previews, photos, seconds=_WORK_SECONDS)

    def _running_decoder(self) -> Helper:
        with self._lock:
            if self._decoder is None or not self._decoder.is_alive:
                self._decoder = Helper()
            return self._decoder


helpers = Helpers()
