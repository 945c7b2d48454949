"""The text-ground-image module, and the projection that brings photos into its space."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from groundedbert.config import GroundingConfig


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
        """An encoder's few very large dimensions would otherwise drown the rest."""
        self.mean, self.spread = sample.mean(dim=0), sample.std(dim=0).clamp(min=0.05)

    def forward(self, features: Tensor) -> Tensor:
        features = self.input_dropout((features - self.mean) / self.spread)
        for layer in self.layers[:-1]:
            features = self.dropout(layer(features).relu())
        return functional.normalize(self.layers[-1](features), dim=-1)


class Grounding(nn.Module):
    def __init__(self, config: GroundingConfig, hidden_size: int) -> None:
        super().__init__()
        self.config = config
        self.text = UnitMLP((config.layers * hidden_size, *config.hidden_sizes, config.dim), config.dropout)
        self.image = UnitMLP((config.image_size, config.dim), 0.0, input_dropout=config.dropout)

    def forget(self) -> None:
        """Back to random weights. The standardisation stays, so that inputs reach them at the same scale."""
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                layer.reset_parameters()

    def join(self, states: list[Tensor]) -> Tensor:
        """The module's input: the encoder's last layers, side by side."""
        return torch.cat(states[-self.config.layers :], dim=-1)

    def forward(self, states: list[Tensor]) -> Tensor:
        return self.text(self.join(states))

    def match(self, tokens: Tensor, lengths: Tensor, images: Tensor) -> tuple[Tensor, Tensor]:
        """Scores [captions, photos] at the sentence level ([CLS]) and the token level (the mean over its words).

        `tokens` holds the joined states of all captions end to end, and `lengths` counts each caption's tokens.
        """
        scores = (self.text(tokens) @ self.image(images).T).float()
        first = lengths.cumsum(0) - lengths
        owner = torch.repeat_interleave(lengths)
        totals = scores.new_zeros(len(lengths), len(images)).index_add(0, owner, scores)
        words = totals - scores[first] - scores[first + lengths - 1]
        return scores[first], words / (lengths[:, None] - 2).clamp(min=1)
