"""Captions and their photos, as a grounding objective or a measurement reads them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from groundedbert.data.datasets.captions import Photo
from groundedbert.features.cache import CaptionFeatures, PhotoFeatures, cache_captions, cache_photos
from groundedbert.modeling.captions_and_regions import Captions, Regions
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.vision.encoder import PhotoEncoder
from groundedbert.text.tokenizer import Tokens

Indices = Sequence[int] | NDArray[np.int64]

_PHOTOS_AT_ONCE = 256


@dataclass(frozen=True)
class Pairs:
    model: GroundedBERTModel
    photos: PhotoFeatures
    tokens: Sequence[Tokens]
    """Each caption's tokens."""
    photo_of: NDArray[np.int64]
    """For each caption, the index of its photo."""
    cached: CaptionFeatures | None = None
    """The encoder's states for the captions. None if the encoder is being trained, as its states then change."""

    @classmethod
    def of(cls, model: GroundedBERTModel, encoder: PhotoEncoder, photos: Sequence[Photo]) -> Self:
        tokens = [model.tokenizer.encode((caption,), truncate=True) for photo in photos for caption in photo.captions]
        photo_of = np.repeat(np.arange(len(photos)), [len(photo.captions) for photo in photos])
        features = cache_photos(encoder, [photo.path for photo in photos])
        return cls(model.to(features.device), features, tokens, photo_of)

    def with_cache(self) -> Self:
        return replace(self, cached=cache_captions(self.model, self.tokens))

    def captions_of(self, photos: Indices) -> NDArray[np.int64]:
        return np.flatnonzero(np.isin(self.photo_of, photos))

    def states(self, captions: Indices) -> Tensor:
        """The grounding module's input for these captions' tokens, end to end."""
        if self.cached is None:
            return self.model.caption_states([self.tokens[index] for index in captions])
        return torch.from_numpy(np.concatenate([self.cached[index] for index in captions]))

    def embed_captions(self, captions: Indices, states: Tensor | None = None) -> Captions:
        states = (self.states(captions) if states is None else states).to(self.photos.device).float()
        lengths = torch.tensor([len(self.tokens[index]) for index in captions], device=states.device)
        return Captions(self.model.require_grounding().text(states), lengths)

    def embed_photos(self, photos: Indices) -> Regions:
        grounding = self.model.require_grounding()
        pieces = np.array_split(photos, -(-len(photos) // _PHOTOS_AT_ONCE))
        embedded = [grounding.embed_photos(self.photos[piece]) for piece in pieces]
        return Regions.unpack(torch.cat([piece.pack() for piece in embedded]), grounding.config.dim).trimmed()

    def shown(self, captions: Indices) -> tuple[NDArray[np.int64], Tensor]:
        """The photos of these captions, each once, and each caption's place among them."""
        photos, places = np.unique(self.photo_of[list(captions)], return_inverse=True)
        return photos, torch.from_numpy(places).to(self.photos.device)
