"""In-batch contrastive grounding: the objective of GroundedBERT and VG-BERT."""

from collections.abc import Sequence
from typing import Self

from torch import Tensor, nn
from torch.nn import functional

from groundedbert.features.pairs import Pairs

_SENTENCE_WEIGHT = 0.3
_SENTENCE_TEMPERATURE = 0.07
# A mean of cosines spans less than one cosine does.
TOKEN_TEMPERATURE = 0.02


def contrastive_loss(scores: Tensor, photo_of: Tensor) -> Tensor:
    """Each caption must pick its photo from the batch, and each photo its captions. `scores` is [captions, photos]."""
    owns = functional.one_hot(photo_of, scores.size(1)).T.float()
    to_captions = functional.cross_entropy(scores.T, owns / owns.sum(dim=1, keepdim=True))
    return (functional.cross_entropy(scores, photo_of) + to_captions) / 2


class Contrastive(nn.Module):
    """Words against the photo and, for GroundedBERT, [CLS] against it too."""

    def __init__(self, pairs: Pairs) -> None:
        super().__init__()
        self.pairs, self.encoder, self.grounding = pairs, pairs.model.encoder, pairs.model.require_grounding()

    def train(self, mode: bool = True) -> Self:
        """An encoder that learns does so without dropout, as a frozen one's features are cached without it."""
        super().train(mode)
        self.encoder.eval()
        return self

    def forward(self, batch: Sequence[int]) -> Tensor:
        shown, photo_of = self.pairs.shown(batch)
        captions, photos = self.pairs.embed_captions(batch), self.pairs.embed_photos(shown)
        loss = contrastive_loss(self.grounding.scores(captions, photos) / TOKEN_TEMPERATURE, photo_of)
        if self.grounding.config.method == "vgbert":
            return loss
        sentences = (captions.vectors[captions.starts] @ photos.features[:, 0].T).float()
        return loss + _SENTENCE_WEIGHT * contrastive_loss(sentences / _SENTENCE_TEMPERATURE, photo_of)
