"""Grounding: the module learns to match captions with their photos, while both encoders stay frozen."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from groundedbert import hub
from groundedbert.config import CheckpointConfig, GroundingConfig, Stage
from groundedbert.data.captions import Photo
from groundedbert.data.holdout import hold_out
from groundedbert.errors import DataError, DeviceError
from groundedbert.evaluation.retrieval import recall
from groundedbert.modeling.checkpoint import require_unused
from groundedbert.modeling.images import ImageEncoder
from groundedbert.modeling.model import GroundedBERT
from groundedbert.modeling.pretrained import load_pretrained
from groundedbert.training.features import cache_features
from groundedbert.training.loop import Schedule, fit, start_accelerator, state_file

_HELD_OUT_PHOTOS = 500
_SAMPLE_ROWS = 8000
_SENTENCE_WEIGHT = 0.3
_SENTENCE_TEMPERATURE = 0.07
# A mean of unit vectors is short, so token-level scores span less than sentence-level ones.
_TOKEN_TEMPERATURE = 0.02


@dataclass(frozen=True)
class GroundSettings:
    encoder: str
    image_encoder: str = "facebook/dinov2-small"
    dim: int = 64
    hidden_sizes: tuple[int, ...] = (512,)
    schedule: Schedule = Schedule(epochs=12, batch_size=256, learning_rate=1e-3, weight_decay=0.1)  # noqa: RUF009


def contrastive_loss(scores: Tensor, photo_of: Tensor) -> Tensor:
    """Each caption must pick its photo from the batch, and each photo its captions. `scores` is [captions, photos]."""
    owns = functional.one_hot(photo_of, scores.size(1)).T.float()
    to_captions = functional.cross_entropy(scores.T, owns / owns.sum(dim=1, keepdim=True))
    return (functional.cross_entropy(scores, photo_of) + to_captions) / 2


def ground(photos: Sequence[Photo], settings: GroundSettings, output: Path, stage: Stage) -> CheckpointConfig:
    require_unused(output)
    if len(photos) < 2:
        raise DataError("Grounding needs at least two photos to tell apart.")
    accelerator, schedule = start_accelerator(), settings.schedule
    if accelerator.num_processes > 1:
        raise DeviceError("Grounding compares each caption with a whole batch's photos. Run it without torchrun.")
    encoder, encoder_folder = hub.locate(settings.encoder)
    image_model, image_folder = hub.locate(settings.image_encoder)
    pretrained, image_encoder = load_pretrained(encoder_folder), ImageEncoder(image_folder)
    module = GroundingConfig(
        dim=settings.dim,
        hidden_sizes=settings.hidden_sizes,
        layers=min(4, pretrained.transformer.config.num_hidden_layers),
        image_size=image_encoder.width,
        image_encoder=image_model,
    )
    torch.manual_seed(schedule.seed)
    config = CheckpointConfig(encoder=encoder, grounding=module, normalize_text=True, training=(stage,))
    model = GroundedBERT(config, pretrained)
    grounding = model.require_grounding()
    model.encoder.requires_grad_(False)
    features = cache_features(accelerator, model, image_encoder, photos)
    for side, rows in ((grounding.text, features.tokens), (grounding.image, features.images)):
        side.standardize_like(torch.tensor(rows[:: len(rows) // _SAMPLE_ROWS + 1], dtype=torch.float32))
    train, held_out = hold_out(range(len(photos)), _HELD_OUT_PHOTOS)
    captions = np.flatnonzero(np.isin(features.photo_of, train)).tolist()

    def batches(_epoch: int, chance: random.Random) -> list[list[int]]:
        order = chance.sample(captions, len(captions))
        return [order[start : start + schedule.batch_size] for start in range(0, len(order), schedule.batch_size)]

    def loss_of(batch: Sequence[int]) -> Tensor:
        shown, photo_of = np.unique(features.photo_of[list(batch)], return_inverse=True)
        device = accelerator.device
        sentence, token = grounding.match(*features.captions(batch, device), features.photos(shown, device))
        owners = torch.from_numpy(photo_of).to(device)
        sentence_loss = contrastive_loss(sentence / _SENTENCE_TEMPERATURE, owners)
        return _SENTENCE_WEIGHT * sentence_loss + contrastive_loss(token / _TOKEN_TEMPERATURE, owners)

    state = state_file(output, settings, encoder, photos)
    fit(accelerator, grounding, batches, loss_of, schedule, state)
    if held_out:
        model.config = config.replace(scores={"held-out photos": recall(grounding, features, held_out)})
    model.save_pretrained(output, half=True)
    state.unlink(missing_ok=True)
    return model.config
