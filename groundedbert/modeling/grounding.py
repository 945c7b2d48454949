"""The text-ground-image module, and the projection that brings photos into its space."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundedbert.checkpoints.config import GroundingConfig
from groundedbert.errors import CheckpointError
from groundedbert.modeling.alignment import word_scores
from groundedbert.modeling.captions_and_regions import Captions, Regions
from groundedbert.modeling.cross_modal import CrossModal


class UnitMLP(nn.Module):
    """An MLP on standardised features, whose outputs have unit length."""

    mean: Tensor
    spread: Tensor

    def __init__(self, sizes: Sequence[int], dropout: float, input_dropout: float = 0.0) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(sizes[0]))
        self.register_buffer("spread", torch.ones(sizes[0]))
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.dropout, self.input_dropout = nn.Dropout(dropout), nn.Dropout(input_dropout)

    def standardize_like(self, sample: Tensor) -> None:
        """Takes each feature's mean and spread from `sample`. A few huge features would otherwise dominate."""
        self.mean, self.spread = sample.mean(dim=0), sample.std(dim=0).clamp(min=0.05)

    def standardize(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.spread

    def forward(self, features: Tensor) -> Tensor:
        features = self.input_dropout(self.standardize(features))
        for layer in self.layers[:-1]:
            features = self.dropout(layer(features).relu())
        return functional.normalize(self.layers[-1](features), dim=-1)


class Grounding(nn.Module):
    def __init__(self, config: GroundingConfig, hidden_size: int) -> None:
        super().__init__()
        self.config = config
        self.text = UnitMLP((config.layers * hidden_size, *config.hidden_sizes, config.dim), config.dropout)
        self.image = UnitMLP((config.image_size, config.dim), 0.0, input_dropout=config.dropout)
        guided = config.traits.aligns_words
        self.cross_modal = CrossModal(config.cross_modal, config.dim, guided) if config.cross_modal else None

    def forget(self) -> None:
        """Resets the weights to random ones. The standardisation stays, so that inputs keep their scale."""
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                layer.reset_parameters()

    def join(self, states: list[Tensor]) -> Tensor:
        """The module's input: the encoder's last layers, side by side."""
        return torch.cat(states[-self.config.layers :], dim=-1)

    def forward(self, states: list[Tensor]) -> Tensor:
        return self.text(self.join(states))

    def embed_photos(self, regions: Regions) -> Regions:
        """The same regions, with their features projected into the module's space."""
        return replace(regions, features=self.image(regions.features))

    def word_scores(self, captions: Captions, photos: Regions) -> Tensor:
        """[words, photos], for embedded captions and photos."""
        return word_scores(self.config.alignment, captions.words(), photos)

    def scores(self, captions: Captions, photos: Regions) -> Tensor:
        """[captions, photos]: the mean over a caption's words. ViLBERT has only its cross-modal score."""
        if not self.config.traits.aligns_words:
            return self.require_cross_modal().score_every_pair(captions, photos)
        return captions.words().mean(self.word_scores(captions, photos))

    def require_cross_modal(self) -> CrossModal:
        if self.cross_modal is None:
            raise CheckpointError("This checkpoint has no cross-modal attention. The objects and vilbert methods do.")
        return self.cross_modal
