"""Scoring a caption, and each of its words, against photos."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from groundedbert.checkpoints.config import CheckpointConfig, find_checkpoint
from groundedbert.engines.loading import LoadedNetwork, choose_backend, load_network
from groundedbert.engines.network import Network
from groundedbert.engines.photo_encoder import LoadedPhotoEncoder, PhotoRegions, photo_network
from groundedbert.engines.scheduler import MakeScheduler
from groundedbert.errors import CheckpointError, EngineError, InputError
from groundedbert.kinds.matcher.results import Box, PhotoMatch, WordMatch
from groundedbert.modeling.vision.loading import require_width, source_of
from groundedbert.photos.decoding import decode, open_photo
from groundedbert.text.checks import check_text
from groundedbert.text.language import check_english
from groundedbert.text.words import TokenizedWord, tokenized_words

_BUILDERS = "groundedbert.kinds.matcher.networks"


def networks_of(checkpoint: Path, image_encoder: str | None = None) -> tuple[Network, Network, Network]:
    """The photo encoder, the text encoder and the grounding module. Other models can share the first two."""
    config = CheckpointConfig.read(checkpoint)
    if (module := config.grounding) is None:
        raise CheckpointError("This checkpoint is not grounded.")
    if not config.scores_words:
        raise CheckpointError("ViLBERT scores no single words, nor does a model whose whole encoder was fine-tuned.")
    return (
        photo_network(source_of(module, image_encoder), module.grid, module.boxes),
        Network(f"{_BUILDERS}:caption_encoder", config.encoder or checkpoint, (module.layers, config.normalize_text)),
        Network(f"{_BUILDERS}:token_scores", checkpoint, full_precision=True),
    )


def check_caption(caption: object) -> str:
    """The checks that need no model, so a server can make them before it has loaded one."""
    text = check_text(caption, "caption")
    check_english([text], ["caption"])
    return text


@dataclass(frozen=True)
class EncodedCaption:
    words: Sequence[TokenizedWord]
    states: NDArray[np.float32]
    """The grounding module's input, with a row for each token."""


class Matcher:
    def __init__(self, photos: LoadedNetwork, text: LoadedNetwork, grounding: LoadedNetwork) -> None:
        """Takes the networks of `networks_of`, loaded."""
        assert text.tokenizer
        self.tokenizer, self.photo_encoder = text.tokenizer, LoadedPhotoEncoder(photos)
        self._text, self._grounding = text, grounding
        self.engines = (photos.engine, text.engine, grounding.engine)

    @classmethod
    def load(
        cls,
        name_or_path: str | Path,
        image_encoder: str | None = None,
        device: str | None = None,
        engine: str | None = None,
    ) -> Self:
        """Fetches the image encoder if need be. `image_encoder` says where it is, if the checkpoint does not."""
        folder, backend = find_checkpoint(name_or_path), choose_backend(device, engine)
        matcher = cls(*(load_network(network, backend) for network in networks_of(folder, image_encoder)))
        module = CheckpointConfig.read(folder).grounding
        assert module
        require_width(module, matcher.photo_encoder.width)
        return matcher

    def warm(self, make_scheduler: MakeScheduler | None = None) -> Self:
        """See `Pipeline.warm`. Only photos are scheduled, because a caption is a small part of the work."""
        if make_scheduler:
            self.photo_encoder.schedule(make_scheduler)
        self.match("A dog.", [Image.new("RGB", (1, 1))])
        return self

    def match(self, caption: str, photos: Iterable[str | Path | Image.Image]) -> list[PhotoMatch]:
        """One result for each photo, in order."""
        return self.score(self.encode(check_caption(caption)), map(_opened, photos))

    def encode(self, caption: str) -> EncodedCaption:
        """The first half of `match`, for a caption that has passed `check_caption`."""
        tokens, limit = self.tokenizer.encode((caption,), truncate=True), self.tokenizer.max_length
        if tokens.truncated:
            message = f"The caption is longer than the limit of {limit} tokens. Shorten it."
            raise InputError(message, "too_long", "caption")
        states = self._text.engine(self.tokenizer.pad([tokens])._asdict())["states"]
        return EncodedCaption(tokenized_words(self.tokenizer, caption), states[0, : len(tokens)])

    def score(self, caption: EncodedCaption, photos: Iterable[Image.Image]) -> list[PhotoMatch]:
        """The second half of `match`, for photos that are decoded already."""
        return [self._score(caption, regions) for regions in self.photo_encoder(photos)]

    def _score(self, caption: EncodedCaption, photo: PhotoRegions) -> PhotoMatch:
        inputs = {"states": caption.states, "features": photo.features, "boxes": photo.boxes}
        rows = self._grounding.engine(inputs)["scores"]
        if not np.isfinite(rows).all():
            raise EngineError
        words = []
        for word in caption.words:
            score, *attention = rows[np.array(word.places) - 1].mean(axis=0).tolist()  # [CLS] has no row.
            words.append(WordMatch(word.text, score, tuple(attention)))
        return PhotoMatch(float(rows[:, 0].sum()) / max(1, len(rows)), tuple(words), self._boxes(photo))

    def _boxes(self, photo: PhotoRegions) -> tuple[Box, ...]:
        if not (names := self.photo_encoder.class_names):
            return ()
        rows = zip(photo.boxes[1:].tolist(), photo.classes[1:], strict=True)
        return tuple(
            Box(left, top, right, bottom, names[classes.argmax()], float(classes.max()))
            for (left, top, right, bottom), classes in rows
        )


def _opened(photo: str | Path | Image.Image) -> Image.Image:
    return decode(photo, "The image") if isinstance(photo, Image.Image) else open_photo(Path(photo), str(photo))
