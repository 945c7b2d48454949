"""The two things that grounding compares: captions as tokens, and photos as regions."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

WHOLE = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class Captions:
    vectors: Tensor
    """[tokens, size]: every caption's, end to end."""
    lengths: Tensor

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def starts(self) -> Tensor:
        return self.lengths.cumsum(0) - self.lengths

    @property
    def owners(self) -> Tensor:
        """Each token's caption."""
        return torch.repeat_interleave(self.lengths)

    def words(self) -> Self:
        """Without [CLS] and [SEP]."""
        inner = self.lengths.new_ones(len(self.vectors), dtype=torch.bool)
        inner[self.starts] = inner[self.starts + self.lengths - 1] = False
        return type(self)(self.vectors[inner], self.lengths - 2)

    def sum(self, per_token: Tensor) -> Tensor:
        return per_token.new_zeros(len(self), *per_token.shape[1:]).index_add(0, self.owners, per_token)

    def mean(self, per_token: Tensor) -> Tensor:
        """From [tokens, n] to [captions, n]."""
        return self.sum(per_token) / self.lengths.clamp(min=1)[:, None]

    def padded(self) -> tuple[Tensor, Tensor]:
        """[captions, longest, size], and which places are real."""
        places = torch.arange(int(self.lengths.max()), device=self.lengths.device)
        rows = self.starts[:, None] + torch.minimum(places, self.lengths[:, None] - 1)
        return self.vectors[rows], places < self.lengths[:, None]


@dataclass(frozen=True)
class Regions:
    """A photo's first region is the whole of it."""

    features: Tensor
    """[photos, regions, width]"""
    boxes: Tensor
    """[photos, regions, 4]: left, top, right and bottom, as shares of the photo. An unused place has zeros."""
    classes: Tensor
    """[photos, regions, classes]: a detector's probabilities. A vision Transformer has no classes."""

    @property
    def present(self) -> Tensor:
        return self.boxes.any(dim=-1)

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, photos: Tensor | slice | None) -> Self:
        return type(self)(self.features[photos], self.boxes[photos], self.classes[photos])

    def trimmed(self) -> Self:
        """Without the places that no photo uses."""
        used = int(self.present.sum(dim=1).max())
        return type(self)(self.features[:, :used], self.boxes[:, :used], self.classes[:, :used])

    def pack(self) -> Tensor:
        return torch.cat([self.features, self.boxes, self.classes], dim=-1)

    @classmethod
    def unpack(cls, packed: Tensor, width: int) -> Self:
        return cls(*packed.split([width, 4, packed.size(-1) - width - 4], dim=-1))
