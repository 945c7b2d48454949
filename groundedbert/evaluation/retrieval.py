"""Text-to-image retrieval, which measures how well a module is grounded."""

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch

from groundedbert.engines.accelerator import start_accelerator
from groundedbert.features.pairs import Pairs

_MOST_CAPTIONS = 512
_COMPARISONS_AT_ONCE = 2_000_000
"""How many captions times regions are scored in one step, which bounds the memory."""


@torch.no_grad()
def recall(pairs: Pairs, photos: Sequence[int]) -> dict[str, float]:
    """The percentage of captions whose own photo is in the top 1, 5 and 10 of `photos`. A tie counts against it."""
    grounding, candidates = pairs.model.eval().require_grounding(), np.sort(photos)
    embedded, captions = pairs.embed_photos(candidates), pairs.captions_of(candidates)
    at_once = min(_MOST_CAPTIONS, _COMPARISONS_AT_ONCE // embedded.present.numel() + 1)
    accelerator, ranks = start_accelerator(), []
    for chunk in np.array_split(captions, -(-len(captions) // at_once)):
        with accelerator.autocast():
            states = pairs.states(chunk)
        # Cosines are compared in float32, as many would tie in bfloat16. The cross-modal Transformer needs the speed.
        with accelerator.autocast() if not grounding.config.traits.aligns_words else nullcontext():
            scores = grounding.scores(pairs.embed_captions(chunk, states), embedded).cpu().numpy()
        own = scores[np.arange(len(chunk)), np.searchsorted(candidates, pairs.photo_of[chunk])]
        ranks.append((~(scores < own[:, None])).sum(axis=1))
    rank = np.concatenate(ranks)
    recalls = {f"R@{k}": round(100 * float((rank <= k).mean()), 1) for k in (1, 5, 10)}
    return recalls | {"photos": len(candidates), "captions": len(captions)}
