"""ViLBERT's fine-tuning for retrieval: the true pair must be picked out of four."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from groundedbert.features.pairs import Pairs
from groundedbert.training.ground.pretraining import with_wrong_photos

_NEIGHBOURS = 100


class MultipleChoice(nn.Module):
    """The three wrong pairs have a random photo, one of the 100 photos most like the true one, or a random caption."""

    def __init__(self, pairs: Pairs, train: Sequence[int]) -> None:
        super().__init__()
        self.pairs, self.grounding = pairs, pairs.model.require_grounding()
        self.train_photos = np.array(train)
        wholes = torch.from_numpy(pairs.photos.packed[self.train_photos, 0, : pairs.photos.width]).float()
        self.looks = functional.normalize(self.grounding.image.standardize(wholes.to(pairs.photos.device)), dim=-1)

    def forward(self, batch: Sequence[int]) -> Tensor:
        caption_of, photo_of = self.choices(batch)
        shown, places = np.unique(photo_of, return_inverse=True)
        tokens, real = self.pairs.embed_captions(batch).padded()
        photos = self.pairs.embed_photos(shown)[torch.from_numpy(places).to(tokens.device)]
        logits = self.grounding.require_cross_modal()(tokens[caption_of], real[caption_of], photos, match_only=True)
        return -logits.match.log_softmax(dim=1)[:, 0].mean()

    def choices(self, batch: Sequence[int]) -> tuple[Tensor, NDArray[np.int64]]:
        """[captions, 4]: each choice's caption, as a place in the batch, and its photo. The first is the true pair."""
        shown, photo_of = self.pairs.shown(batch)
        own, rows = self.pairs.photo_of[list(batch)], torch.arange(len(batch), device=photo_of.device)
        random_photo = shown[with_wrong_photos(photo_of, self.looks.new_zeros(len(batch), len(shown)))[:, -1].tolist()]
        places = torch.from_numpy(np.searchsorted(self.train_photos, own)).to(rows.device)
        likeness = (self.looks[places] @ self.looks.T).scatter(1, places[:, None], -torch.inf)
        neighbours = likeness.topk(min(_NEIGHBOURS, len(self.looks) - 1)).indices
        near_photo = self.train_photos[neighbours[rows, torch.randint(neighbours.size(1), (len(batch),))].tolist()]
        random_caption = (
            torch.rand(len(batch), len(batch), device=rows.device) * (photo_of[:, None] != photo_of)
        ).argmax(1)
        return torch.stack([rows, rows, rows, random_caption], dim=1), np.stack([own, random_photo, near_photo, own], 1)
