"""The two things that grounding compares: captions as tokens, and photos as regions."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

WHOLE = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class Captions:
    vectors: Tensor
    """[tokens, size]: a vector for each token, with the captions laid end to end."""
    lengths: Tensor

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def starts(self) -> Tensor:
        return self.lengths.cumsum(0) - self.lengths

    @property
    def owners(self) -> Tensor:
        """For each token, the index of its caption. OpenVINO cannot convert `repeat_interleave`, which would do too."""
        places = torch.arange(self.vectors.size(0), device=self.lengths.device)
        return torch.bucketize(places, self.lengths.cumsum(0), right=True)

    def words(self) -> Self:
        """The same captions without their [CLS] and [SEP] tokens."""
        inner = self.lengths.new_ones(len(self.vectors), dtype=torch.bool)
        inner[self.starts] = inner[self.starts + self.lengths - 1] = False
        return type(self)(self.vectors[inner], self.lengths - 2)

    def sum(self, per_token: Tensor) -> Tensor:
        return per_token.new_zeros(len(self), *per_token.shape[1:]).index_add(0, self.owners, per_token)

    def mean(self, per_token: Tensor) -> Tensor:
        """Averages over each caption's tokens: from [tokens, n] to [captions, n]."""
        return self.sum(per_token) / self.lengths.clamp(min=1)[:, None]

    def padded(self) -> tuple[Tensor, Tensor]:
        """The vectors as [captions, longest, size], and a mask that is false for the padding."""
        longest: Any = self.lengths.max()  # It stays a tensor, because tracing would make an int a constant.
        places = torch.arange(longest, device=self.lengths.device)
        rows = self.starts[:, None] + torch.minimum(places, self.lengths[:, None] - 1)
        return self.vectors[rows], places < self.lengths[:, None]


@dataclass(frozen=True)
class Regions:
    """The parts of photos that words are compared with: grid cells or objects. The first is the whole photo."""

    features: Tensor
    """[photos, regions, width]"""
    boxes: Tensor
    """[photos, regions, 4]: left, top, right and bottom, as shares of the photo. Padding has zeros."""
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
        """The same regions without the padding that all of the photos have."""
        used = int(self.present.sum(dim=1).max())
        return type(self)(self.features[:, :used], self.boxes[:, :used], self.classes[:, :used])

    def pack(self) -> Tensor:
        return torch.cat([self.features, self.boxes, self.classes], dim=-1)

    @classmethod
    def unpack(cls, packed: Tensor, width: int) -> Self:
        return cls(*packed.split([width, 4, packed.size(-1) - width - 4], dim=-1))
