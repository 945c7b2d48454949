"""One grounding run, from captioned photos to a checkpoint."""

import random
from collections.abc import Sequence
from pathlib import Path

import torch
from accelerate import Accelerator
from torch import nn

from groundedbert.checkpoints import hub
from groundedbert.checkpoints.config import CheckpointConfig, GroundingConfig, Stage
from groundedbert.checkpoints.methods import METHODS
from groundedbert.data.datasets.captions import Photo
from groundedbert.data.datasets.holdout import hold_out
from groundedbert.engines.accelerator import start_accelerator
from groundedbert.errors import CheckpointError, DataError, DeviceError
from groundedbert.evaluation.retrieval import recall
from groundedbert.features.pairs import Pairs
from groundedbert.modeling.checkpoint import require_unused
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.pretrained import load_pretrained
from groundedbert.modeling.vision import loading
from groundedbert.modeling.vision.encoder import PhotoEncoder
from groundedbert.training.ground.choice import MultipleChoice
from groundedbert.training.ground.contrastive import Contrastive
from groundedbert.training.ground.pretraining import Pretraining
from groundedbert.training.ground.settings import GroundSettings
from groundedbert.training.loop import fit, shuffled_batches, state_file

_HELD_OUT_PHOTOS = 500
_SAMPLE_SIZE = 600
_ENCODER_PACE = 0.1
"""Pretrained layers learn at this share of the new layers' rate."""


def ground(photos: Sequence[Photo], settings: GroundSettings, output: Path, stage: Stage) -> CheckpointConfig:
    require_unused(output)
    if len(photos) < 2:
        raise DataError("Grounding needs at least two photos to tell apart.")
    accelerator, schedule = start_accelerator(), settings.schedule
    if accelerator.num_processes > 1:
        raise DeviceError("Grounding compares each caption with a whole batch's photos. Run it without torchrun.")
    model, photo_encoder = _reopen(settings, stage) if settings.start_from else _build(settings, stage)
    pairs = Pairs.of(model, photo_encoder, photos)
    del photo_encoder
    if not settings.trained_layers:
        pairs = pairs.with_cache()
    train, held_out = hold_out(range(len(photos)), _HELD_OUT_PHOTOS)
    captions = pairs.captions_of(train).tolist()
    if not settings.start_from:
        _standardize(accelerator, pairs, train, captions)

    def batches(_epoch: int, chance: random.Random) -> list[list[int]]:
        # Batches of one length save padding, but a contrastive loss needs each batch to be a random sample.
        if not METHODS[settings.method].aligns_words:
            return shuffled_batches(captions, lambda index: len(pairs.tokens[index]), schedule.batch_size, chance)
        order = chance.sample(captions, len(captions))
        return [order[start : start + schedule.batch_size] for start in range(0, len(order), schedule.batch_size)]

    objective = make_objective(pairs, settings, train)
    state = state_file(output, settings, model.config, photos)
    fit(accelerator, objective, batches, objective, schedule, state, {"encoder.": _ENCODER_PACE})
    if held_out:
        model.config = model.config.replace(scores={"held-out photos": recall(pairs, held_out)})
    model.save_pretrained(output, half=True)
    state.unlink(missing_ok=True)
    return model.config


def make_objective(pairs: Pairs, settings: GroundSettings, train: Sequence[int]) -> nn.Module:
    if settings.start_from:
        return MultipleChoice(pairs, train)
    if settings.cross_modal:
        return Pretraining(pairs, settings.tasks, settings.masked_copies)
    return Contrastive(pairs)


def _build(settings: GroundSettings, stage: Stage) -> tuple[GroundedBERTModel, PhotoEncoder]:
    encoder, encoder_folder = hub.locate(settings.encoder)
    source = loading.source_named(settings.image_encoder)
    origin = None if isinstance(source, Path) else source  # A path means nothing on another machine.
    pretrained = load_pretrained(encoder_folder)
    photo_encoder = loading.load_photo_encoder(loading.place_of(source), settings.grid, settings.boxes)
    shared = {name: value for name, value in vars(settings).items() if name in GroundingConfig.model_fields}
    module = GroundingConfig.model_validate(shared | {"image_size": photo_encoder.width, "image_encoder": origin})
    module = module.replace(layers=min(module.layers, pretrained.transformer.config.num_hidden_layers))
    if settings.trained_layers:  # The checkpoint then carries its own encoder.
        module, encoder = module.replace(plain_encoder=encoder), None
    torch.manual_seed(settings.schedule.seed)
    config = CheckpointConfig(encoder=encoder, grounding=module, normalize_text=True, training=(stage,))
    model = GroundedBERTModel(config, pretrained).eval()
    model.encoder.requires_grad_(False)
    if settings.trained_layers:
        model.encoder.stack.layer[-settings.trained_layers :].requires_grad_(True)
    return model, photo_encoder


def _reopen(settings: GroundSettings, stage: Stage) -> tuple[GroundedBERTModel, PhotoEncoder]:
    model = GroundedBERTModel.from_pretrained(str(settings.start_from))
    module = model.require_grounding().config
    if "start_from" not in module.traits.options or model.config.task:
        raise CheckpointError(
            f"{settings.start_from} is not a pre-trained ViLBERT. Run `ground --method vilbert` first."
        )
    model.config = model.config.replace(training=(*model.config.training, stage), scores={})
    model.encoder.requires_grad_(False)
    return model, loading.photo_encoder_of(module, None if module.image_encoder else settings.image_encoder)


@torch.no_grad()
def _standardize(accelerator: Accelerator, pairs: Pairs, photos: Sequence[int], captions: Sequence[int]) -> None:
    grounding = pairs.model.require_grounding()
    with accelerator.autocast():
        states = pairs.states(captions[:: len(captions) // _SAMPLE_SIZE + 1])
    regions = pairs.photos[photos[:: len(photos) // _SAMPLE_SIZE + 1]]
    grounding.text.standardize_like(states.to(accelerator.device).float())
    grounding.image.standardize_like(regions.features[regions.present])
