"""The three tasks of ObjectGroundedBERT and ViLBERT: masked words, masked regions, and matching."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from groundedbert.errors import CheckpointError
from groundedbert.features.cache import CaptionFeatures, cache_captions
from groundedbert.features.pairs import Pairs
from groundedbert.modeling.captions_and_regions import Captions, Regions
from groundedbert.training.ground.contrastive import TOKEN_TEMPERATURE, contrastive_loss
from groundedbert.training.ground.masking import UNMASKED, mask_regions, mask_words
from groundedbert.training.ground.settings import PretrainingTask


@dataclass(frozen=True)
class _Copy:
    """The encoder's states for every caption, with one choice of words masked.

    Mask before encoding: otherwise the neighbouring tokens' states would give the masked word away.
    """

    features: CaptionFeatures
    targets: Sequence[Sequence[int]]


class Pretraining(nn.Module):
    """The sum of the tasks' losses. Its word head and region head are needed only here, and are not saved."""

    def __init__(self, pairs: Pairs, tasks: Sequence[PretrainingTask], copies: int) -> None:
        super().__init__()
        self.pairs, self.tasks, self.grounding = pairs, tasks, pairs.model.require_grounding()
        self.method = self.grounding.config.traits
        vocabulary = sorted({token for tokens in pairs.tokens for token in tokens.ids[1:-1]})
        self.vocabulary = torch.tensor(vocabulary, device=pairs.photos.device)
        self.copies = [_masked_copy(pairs, vocabulary, seed) for seed in range(copies)] if "words" in tasks else []
        assert pairs.cached
        self.copies.append(_Copy(pairs.cached, [[UNMASKED] * len(tokens) for tokens in pairs.tokens]))
        cross_modal, sample = self.grounding.require_cross_modal(), pairs.photos[[0]]
        self.word_head = nn.Linear(cross_modal.pool_text.in_features, len(vocabulary))
        predicted = sample.classes if self.method.predicts_classes else sample.features
        self.region_head = nn.Linear(cross_modal.pool_photo.in_features, predicted.size(-1))

    def forward(self, batch: Sequence[int]) -> Tensor:
        return torch.stack(list(self.losses(batch).values())).sum()

    def losses(self, batch: Sequence[int]) -> dict[str, Tensor]:
        shown, photo_of = self.pairs.shown(batch)
        (captions, targets), found = self._draw_captions(batch), self.pairs.photos[shown].trimmed()
        photos, losses = self.grounding.embed_photos(found), {}
        seen, hidden = mask_regions(photos) if "regions" in self.tasks else (photos, None)
        partners = photo_of[:, None]
        if "matching" in self.tasks:
            scores = torch.zeros(len(batch), len(photos), device=photo_of.device)
            if self.method.aligns_words:
                scores = self.grounding.scores(captions, photos) / TOKEN_TEMPERATURE
                losses["contrast"] = contrastive_loss(scores, photo_of)
            partners = with_wrong_photos(photo_of, scores)
        tokens, real = captions.padded()
        fused = self.grounding.require_cross_modal()(tokens[:, None], real[:, None], seen[partners])
        if "matching" in self.tasks:
            is_own = (partners == photo_of[:, None]).float()
            losses["matching"] = functional.binary_cross_entropy_with_logits(fused.match, is_own)
        if "words" in self.tasks:
            losses["words"] = self._word_loss(fused.text[:, 0][real], targets)
        if hidden is not None:
            rows, places = hidden[photo_of].nonzero(as_tuple=True)
            losses["regions"] = self._region_loss(fused.photo[rows, 0, places], found, (photo_of[rows], places))
        return losses

    def _draw_captions(self, batch: Sequence[int]) -> tuple[Captions, Tensor]:
        lots = torch.randint(len(self.copies), (len(batch),)).tolist()
        drawn = [(self.copies[lot], index) for lot, index in zip(lots, batch, strict=True)]
        states = torch.from_numpy(np.concatenate([copy.features[index] for copy, index in drawn]))
        captions = self.pairs.embed_captions(batch, states)
        return captions, self.vocabulary.new_tensor([target for copy, index in drawn for target in copy.targets[index]])

    def _word_loss(self, states: Tensor, targets: Tensor) -> Tensor:
        """The softmax covers only the tokens that the captions use. For Flickr8k, that is a fifth of BERT's."""
        masked = targets != UNMASKED
        classes = torch.searchsorted(self.vocabulary, targets[masked])
        return _mean(functional.cross_entropy(self.word_head(states[masked]), classes, reduction="none"))

    def _region_loss(self, states: Tensor, found: Regions, hidden: tuple[Tensor, Tensor]) -> Tensor:
        """ViLBERT predicts the detector's class distribution, and ObjectGroundedBERT its features."""
        predicted = self.region_head(states).float()
        if self.method.predicts_classes:
            classes = functional.normalize(found.classes[hidden], p=1, dim=-1)
            return _mean(functional.kl_div(predicted.log_softmax(dim=-1), classes, reduction="none").sum(dim=-1))
        features = self.grounding.image.standardize(found.features[hidden])
        return _mean((predicted - features).square().mean(dim=-1))


def with_wrong_photos(photo_of: Tensor, scores: Tensor) -> Tensor:
    """[captions, 2]: each caption's own photo, and another of the batch, drawn by the softmax of `scores`."""
    if scores.size(1) == 1:
        return photo_of[:, None]
    others = scores.detach().scatter(1, photo_of[:, None], -torch.inf)
    return torch.cat([photo_of[:, None], others.softmax(dim=1).multinomial(1)], dim=1)


def _masked_copy(pairs: Pairs, vocabulary: Sequence[int], seed: int) -> _Copy:
    mask_id, chance = pairs.model.source_tokenizer.mask_token_id, random.Random(seed)
    if mask_id is None:
        raise CheckpointError("This encoder's tokenizer has no mask token. Leave the words task out.")
    masked, targets = zip(*(mask_words(tokens, mask_id, vocabulary, chance) for tokens in pairs.tokens), strict=True)
    return _Copy(cache_captions(pairs.model, masked), targets)


def _mean(losses: Tensor) -> Tensor:
    """The mean, or zero for a batch in which nothing was masked."""
    return losses.sum() / max(1, len(losses))
