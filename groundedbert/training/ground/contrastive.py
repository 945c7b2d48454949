"""In-batch contrastive grounding: the objective of GroundedBERT and VG-BERT."""

from collections.abc import Sequence
from typing import Self

from torch import Tensor, nn
from torch.nn import functional

from groundedbert.features.pairs import Pairs

_SENTENCE_WEIGHT = 0.3
_SENTENCE_TEMPERATURE = 0.07
# A caption's score is a mean of cosines, which varies less than a single cosine, so it needs a lower temperature.
TOKEN_TEMPERATURE = 0.02


def contrastive_loss(scores: Tensor, photo_of: Tensor) -> Tensor:
    """Each caption must pick its photo from the batch, and each photo its captions. `scores` is [captions, photos]."""
    owns = functional.one_hot(photo_of, scores.size(1)).T.float()
    to_captions = functional.cross_entropy(scores.T, owns / owns.sum(dim=1, keepdim=True))
    return (functional.cross_entropy(scores, photo_of) + to_captions) / 2


class Contrastive(nn.Module):
    """Trains each caption's words to fit its photo better than the batch's others. GroundedBERT trains [CLS] too."""

    def __init__(self, pairs: Pairs) -> None:
        super().__init__()
        self.pairs, self.encoder, self.grounding = pairs, pairs.model.encoder, pairs.model.require_grounding()

    def train(self, mode: bool = True) -> Self:
        """The encoder never uses dropout here, whether it learns or is frozen, so that the methods are comparable."""
        super().train(mode)
        self.encoder.eval()
        return self

    def forward(self, batch: Sequence[int]) -> Tensor:
        shown, photo_of = self.pairs.shown(batch)
        captions, photos = self.pairs.embed_captions(batch), self.pairs.embed_photos(shown)
        loss = contrastive_loss(self.grounding.scores(captions, photos) / TOKEN_TEMPERATURE, photo_of)
        if not self.grounding.config.traits.aligns_sentence:
            return loss
        sentences = (captions.vectors[captions.starts] @ photos.features[:, 0].T).float()
        return loss + _SENTENCE_WEIGHT * contrastive_loss(sentences / _SENTENCE_TEMPERATURE, photo_of)
