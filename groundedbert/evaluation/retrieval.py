"""Text-to-image retrieval, which measures how well a module is grounded."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator

from groundedbert.data.datasets.captions import Photo
from groundedbert.engines.accelerator import start_accelerator
from groundedbert.features.pairs import Pairs
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.vision.loading import photo_encoder_of

_MOST_CAPTIONS = 512
_COMPARISONS_AT_ONCE = 2_000_000
"""Captions × regions."""


def load_pairs(
    model: GroundedBERTModel, photos: Sequence[Photo], image_encoder: str | None
) -> tuple[Pairs, tuple[str, ...]]:
    """With the names of the detector's classes."""
    accelerator, encoder = start_accelerator(), photo_encoder_of(model.require_grounding().config, image_encoder)
    return Pairs.of(accelerator, model, encoder, photos).with_cache(accelerator), encoder.class_names


def evaluate_retrieval(checkpoint: Path, photos: Sequence[Photo], image_encoder: str | None) -> dict[str, float]:
    pairs, _ = load_pairs(GroundedBERTModel.from_pretrained(checkpoint), photos, image_encoder)
    return recall(start_accelerator(), pairs, range(len(photos)))


@torch.no_grad()
def recall(accelerator: Accelerator, pairs: Pairs, photos: Sequence[int]) -> dict[str, float]:
    """The percentage of captions whose own photo is in the top 1, 5 and 10 of `photos`. A tie counts against it."""
    grounding, candidates = pairs.model.eval().require_grounding(), np.sort(photos)
    embedded, captions = pairs.embed_photos(candidates), pairs.captions_of(candidates)
    at_once = min(_MOST_CAPTIONS, _COMPARISONS_AT_ONCE // embedded.present.numel() + 1)
    ranks = []
    for chunk in np.array_split(captions, -(-len(captions) // at_once)):
        with accelerator.autocast():
            states = pairs.states(chunk)
        # Cosines in bfloat16 would tie. ViLBERT's many pairs need its speed.
        with accelerator.autocast() if grounding.config.method == "vilbert" else nullcontext():
            scores = grounding.scores(pairs.embed_captions(chunk, states), embedded).cpu().numpy()
        own = scores[np.arange(len(chunk)), np.searchsorted(candidates, pairs.photo_of[chunk])]
        ranks.append((~(scores < own[:, None])).sum(axis=1))
    rank = np.concatenate(ranks)
    recalls = {f"R@{k}": round(100 * float((rank <= k).mean()), 1) for k in (1, 5, 10)}
    return recalls | {"photos": len(candidates), "captions": len(captions)}
