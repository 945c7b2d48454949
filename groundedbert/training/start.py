"""The model that fine-tuning begins with."""

from dataclasses import dataclass

import torch
from peft import LoraConfig, get_peft_model

from groundedbert.checkpoints import hub
from groundedbert.checkpoints.config import CheckpointConfig, Stage, find_checkpoint
from groundedbert.data.datasets.labelled import Labelled
from groundedbert.engines.accelerator import start_accelerator
from groundedbert.errors import CheckpointError
from groundedbert.modeling import checkpoint
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.pretrained import load_pretrained
from groundedbert.tasks.task import Output, Task
from groundedbert.training.heads import copy_published_head, fit_head
from groundedbert.training.loop import Schedule


@dataclass(frozen=True)
class FinetuneSettings:
    schedule: Schedule
    grounding: str | None = None
    """A checkpoint whose grounding module and encoder to build on."""
    encoder: str | None = None
    """A hub id or a folder, for a model that is not grounded."""
    start_from: str | None = None
    """A fine-tuned checkpoint to train further, with the adapter that it has or as a whole."""
    rank: int | None = 16
    """The LoRA adapter's rank, or None to train the whole encoder."""
    top_layers: int | None = None
    """Adapts only this many of the last layers, which saves the backward pass through the others."""
    limit: int | None = None
    """Trains on a random subset of this size."""
    unrelated_share: float = 0.15
    """For MNLI, how many unrelated pairs are made for each example."""
    assembled: float = 1.0
    """For MNLI, scales how many long premises and logical pairs are made by rule."""
    teacher: str | None = None
    """A classifier's hub id or folder. Its probabilities are learned instead of the file's labels."""
    self_distil: bool = False
    """Makes the starting model its own teacher, which preserves what it knew."""
    control: bool = False
    """Replaces the grounding module's weights with random ones, as a baseline."""
    fit_head_first: bool = False
    """Fits a new head before training begins, and keeps the pooler fixed. It helps with few examples for each label."""


def starting_model(task: Task, settings: FinetuneSettings, stage: Stage, examples: Labelled = ()) -> GroundedBERTModel:
    """`examples` are those that it will be trained on, in random order, for `settings.fit_head_first`."""
    if settings.control and not settings.grounding:
        raise CheckpointError("A control takes its module's size from a grounded checkpoint. Name one.")
    if settings.top_layers and (settings.start_from or settings.rank is None):
        raise CheckpointError("The top layers can be chosen only for a new adapter.")
    torch.manual_seed(settings.schedule.seed)
    model = (
        _reopen(settings.start_from, task, stage) if settings.start_from else _build(task, settings, stage, examples)
    )
    if model.grounding:
        model.grounding.requires_grad_(False)
    # Spans are read from the tokens, without the pooler. The pooler that `fit_head` sets would be spoilt by training.
    if task.output is Output.SPAN or settings.fit_head_first:
        model.pooler.requires_grad_(False)
    return model


def require_same_task(checkpoint: str, answered: str, wanted: str) -> None:
    if answered != wanted:
        raise CheckpointError(f"{checkpoint} answers {answered}, not {wanted}. Use --grounding for a new task.")


def _reopen(name: str, task: Task, stage: Stage) -> GroundedBERTModel:
    model = GroundedBERTModel.from_pretrained(name)
    config = model.config
    require_same_task(name, config.require_task().name, task.name)
    encoder = config.encoder if config.adapter else None  # An encoder that is trained whole is no longer the hub's.
    model.config = config.answering(task, config.labels).replace(
        encoder=encoder, temperature=1.0, training=(*config.training, stage), scores={}
    )
    return model


def _build(task: Task, settings: FinetuneSettings, stage: Stage, examples: Labelled) -> GroundedBERTModel:
    if settings.grounding:
        folder = find_checkpoint(settings.grounding)
        base = CheckpointConfig.read(folder)
        if base.grounding is None:
            raise CheckpointError(f"{settings.grounding} is not grounded. Run `ground` first.")
        pretrained = checkpoint.load_encoder(folder, base)
    elif settings.encoder:
        encoder, folder = hub.locate(settings.encoder)
        base, pretrained = CheckpointConfig(encoder=encoder), load_pretrained(folder)
    else:
        raise CheckpointError("Name a grounded checkpoint or an encoder to start from.")
    lora = settings.rank is not None
    # Only the grounding module is taken from a fine-tuned checkpoint, so only its first stage goes into the history.
    lent = () if settings.control else base.training[: 1 if base.task else None]
    grounding = base.grounding
    if grounding and (settings.control or (base.task and not base.adapter)):
        # A random module, or one whose encoder has since been fine-tuned as a whole, matches no image encoder.
        grounding = grounding.replace(image_encoder=None)
    config = base.answering(task).replace(
        grounding=grounding,
        encoder=base.encoder if lora else None,
        adapter=lora,
        # Capitals and full stops may be the very thing that a user's labels depend on, as formal and informal do.
        normalize_text=task.output is not Output.SPAN and not task.is_own,
        unrelated_is_neutral=task.unrelated_label is not None,
        temperature=1.0,
        training=(*lent, stage),
        scores={},
    )
    model = GroundedBERTModel(config, pretrained)
    if model.grounding:
        checkpoint.load_grounding(model, folder)
        if settings.control:
            model.grounding.forget()
    if not copy_published_head(model, pretrained) and settings.fit_head_first:
        fit_head(model.to(start_accelerator().device), examples)
    if settings.rank is not None:
        layers = "|".join(map(str, range(model.encoder.config.num_hidden_layers)[-(settings.top_layers or 0) :]))
        linears = rf"{model.encoder.family.stack}\.layer\.({layers})\..*\b({model.encoder.family.linears})"
        adapter = LoraConfig(r=settings.rank, lora_alpha=2 * settings.rank, target_modules=linears)
        model.encoder.transformer = get_peft_model(model.encoder.transformer, adapter)
    return model
