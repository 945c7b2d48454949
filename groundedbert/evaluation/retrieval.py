"""Text-to-image retrieval, which measures how well a module is grounded."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from groundedbert import hub
from groundedbert.data.captions import read_photos
from groundedbert.errors import CheckpointError
from groundedbert.modeling.grounding import Grounding
from groundedbert.modeling.images import ImageEncoder
from groundedbert.modeling.model import GroundedBERT
from groundedbert.training.features import Features, cache_features
from groundedbert.training.loop import start_accelerator

_CAPTIONS_AT_ONCE = 512


def evaluate_retrieval(checkpoint: Path, root: Path, split: str, image_encoder: str | None) -> dict[str, float]:
    photos, model = read_photos(root, split), GroundedBERT.from_pretrained(checkpoint)
    grounding = model.require_grounding()
    if image_encoder:
        folder = hub.locate(image_encoder)[1]
    elif grounding.config.image_encoder:
        folder = hub.fetch(grounding.config.image_encoder)
    else:
        raise CheckpointError(f"{checkpoint.name} was grounded with an image encoder in a folder. Name that folder.")
    features = cache_features(start_accelerator(), model, ImageEncoder(folder), photos)
    return recall(grounding, features, range(len(photos)))


@torch.no_grad()
def recall(grounding: Grounding, features: Features, photos: Sequence[int]) -> dict[str, float]:
    """The percentage of captions whose own photo, among `photos`, is in the top 1, 5 and 10 by token-level score."""
    device = next(grounding.eval().parameters()).device
    candidates = np.sort(photos)
    images = features.photos(candidates, device)
    captions = np.flatnonzero(np.isin(features.photo_of, candidates))
    ranks = []
    for chunk in np.array_split(captions, len(captions) // _CAPTIONS_AT_ONCE + 1):
        scores = grounding.match(*features.captions(chunk.tolist(), device), images)[1].cpu().numpy()
        own = scores[np.arange(len(chunk)), np.searchsorted(candidates, features.photo_of[chunk])]
        ranks.append((scores >= own[:, None]).sum(axis=1))
    rank = np.concatenate(ranks)
    return {f"R@{k}": round(100 * float((rank <= k).mean()), 1) for k in (1, 5, 10)} | {"photos": len(candidates)}
