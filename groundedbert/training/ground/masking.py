"""Hiding words and regions, for a model to predict."""

import random
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from groundedbert.modeling.captions_and_regions import Regions
from groundedbert.text.tokenizer import Tokens

SHARE = 0.15
UNMASKED = -100


def mask_words(
    tokens: Tokens, mask_id: int, vocabulary: Sequence[int], chance: random.Random
) -> tuple[Tokens, list[int]]:
    """BERT's masking: of the chosen tokens, 80% become [MASK], 10% another token and 10% stay.

    Also gives each token's true id if it was chosen, and otherwise `UNMASKED`.
    """
    ids, targets = list(tokens.ids), [UNMASKED] * len(tokens)
    for place in range(1, len(tokens) - 1):
        if chance.random() < SHARE:
            targets[place], lot = ids[place], chance.random()
            ids[place] = mask_id if lot < 0.8 else chance.choice(vocabulary) if lot < 0.9 else ids[place]
    return replace(tokens, ids=ids), targets


def mask_regions(regions: Regions) -> tuple[Regions, Tensor]:
    """Zeroes some objects' features, but not their boxes or the whole photo's. Also gives which were zeroed."""
    present = regions.present
    hidden = present & (torch.rand(present.shape, device=present.device) < SHARE)
    hidden[:, 0] = False
    return replace(regions, features=regions.features * ~hidden[..., None]), hidden
