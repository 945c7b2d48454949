"""Fine-tuning: a linear head on the joined representation, with the encoder adapted and the module frozen."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from peft.helpers import disable_input_dtype_casting
from torch import Tensor
from torch.nn import functional

from groundedbert import hub
from groundedbert.config import CheckpointConfig, Stage, find_checkpoint
from groundedbert.data.examples import Example, one_hot
from groundedbert.data.holdout import hold_out
from groundedbert.engines.torch_engine import as_tensors
from groundedbert.errors import CheckpointError
from groundedbert.evaluation.classification import example_logits, score
from groundedbert.modeling import checkpoint
from groundedbert.modeling.model import GroundedBERT
from groundedbert.modeling.pretrained import Pretrained, load_pretrained
from groundedbert.predictor import softmax
from groundedbert.tasks import Task
from groundedbert.training.augment import retype, unrelated_pair
from groundedbert.training.calibration import fit_temperature
from groundedbert.training.loop import Schedule, fit, start_accelerator, state_file

HELD_OUT_EXAMPLES = 3000
_SORTED_BATCHES = 8
_ADAPTED_LAYERS = r"encoder\.layer\..*\.(query|key|value|dense|\w+_proj)"


@dataclass(frozen=True)
class FinetuneSettings:
    schedule: Schedule
    grounding: str | None = None
    """A checkpoint whose module and encoder to build on."""
    encoder: str | None = None
    """A hub id or a folder, for a model that is not grounded."""
    start_from: str | None = None
    """A fine-tuned checkpoint to train further, with the adapter that it has or as a whole."""
    rank: int | None = 16
    """The LoRA adapter's rank, or None to train the whole encoder."""
    limit: int | None = None
    unrelated_share: float = 0.15


@dataclass(frozen=True)
class TrainingData:
    task: Task
    examples: Sequence[Example]
    extra: Sequence[Example] = ()
    """Never held out. Each epoch takes its own share, so that each is seen once."""
    sentences: Sequence[str] = ()
    """More material for unrelated pairs."""


def finetune(data: TrainingData, settings: FinetuneSettings, output: Path, stage: Stage) -> CheckpointConfig:
    checkpoint.require_unused(output)
    accelerator, task, schedule = start_accelerator(), data.task, settings.schedule
    torch.manual_seed(schedule.seed)
    model = _reopen(settings.start_from, task, stage) if settings.start_from else _build(task, settings, stage)
    if model.grounding:
        model.grounding.requires_grad_(False)
    train, held_out = hold_out(data.examples, HELD_OUT_EXAMPLES)
    train = random.Random(schedule.seed).sample(train, min(len(train), settings.limit or len(train)))
    extra = random.Random(schedule.seed).sample(data.extra, len(data.extra))

    def batches(epoch: int, chance: random.Random) -> list[list[Example]]:
        share = len(extra) // schedule.epochs
        examples = train + extra[epoch * share : (epoch + 1) * share]
        if task.unrelated_label:
            target, count = one_hot(task, task.unrelated_label), int(len(train) * settings.unrelated_share)
            examples += [unrelated_pair(train, data.sentences, target, chance) for _ in range(count)]
        return _deal([retype(example, chance) for example in examples], schedule.batch_size, chance)

    columns = [task.label_names.index(name) for name in model.config.labels]

    def loss_of(batch: list[Example]) -> Tensor:
        inputs = model.tokenizer.pad([model.tokenizer.encode(item.texts, True, task.field_names) for item in batch])
        logits = model(*as_tensors(inputs, accelerator.device)).float()
        targets = logits.new_tensor([item.target for item in batch])
        return functional.cross_entropy(logits, targets[:, columns])

    state = state_file(output, settings, model.config.encoder, data)
    with disable_input_dtype_casting(model):
        fit(accelerator, model, batches, loss_of, schedule, state)
    if held_out:
        with accelerator.autocast():
            logits, labels = example_logits(model.predictor(), held_out), [example.label for example in held_out]
        temperature = fit_temperature(logits, held_out)
        scores = {"held-out slice of train": score(task, softmax(logits, temperature), labels)}
        model.config = model.config.replace(temperature=temperature, scores=scores)
    model.save_pretrained(output, half=model.config.adapter)
    state.unlink(missing_ok=True)
    return model.config


def _reopen(name: str, task: Task, stage: Stage) -> GroundedBERT:
    model = GroundedBERT.from_pretrained(name)
    config = model.config
    if config.require_task() is not task:
        raise CheckpointError(f"{name} answers {config.task}, not {task.name}.")
    encoder = config.encoder if config.adapter else None  # An encoder that is trained whole is no longer the hub's.
    model.config = config.replace(encoder=encoder, temperature=1.0, training=(*config.training, stage), scores={})
    return model


def _build(task: Task, settings: FinetuneSettings, stage: Stage) -> GroundedBERT:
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
    config = base.replace(
        task=task.name,
        labels=task.label_names,
        encoder=base.encoder if lora else None,
        adapter=lora,
        normalize_text=True,
        unrelated_is_neutral=task.unrelated_label is not None,
        temperature=1.0,
        training=(*base.training[:1], stage),  # A checkpoint lends its module, which is its first stage.
        scores={},
    )
    model = GroundedBERT(config, pretrained)
    if model.grounding:
        checkpoint.load_grounding(model, folder)
    _start_head(model, pretrained, task)
    if settings.rank is not None:
        adapter = LoraConfig(r=settings.rank, lora_alpha=2 * settings.rank, target_modules=_ADAPTED_LAYERS)
        model.encoder.transformer = get_peft_model(model.encoder.transformer, adapter)
    return model


@torch.no_grad()
def _start_head(model: GroundedBERT, pretrained: Pretrained, task: Task) -> None:
    """Starts from the encoder's published classifier, if its labels are this task's."""
    order = task.label_order(pretrained.labels)
    if pretrained.pooler and pretrained.head and order and len(order) == pretrained.head.out_features:
        rows = [order.index(name) for name in task.label_names]
        head = model.require_head()
        head.weight.zero_()[:, : pretrained.head.in_features] = pretrained.head.weight[rows]
        head.bias.copy_(pretrained.head.bias[rows])


def _deal(examples: list[Example], size: int, chance: random.Random) -> list[list[Example]]:
    """Shuffled batches, each of roughly one length."""
    chance.shuffle(examples)
    batches = []
    for start in range(0, len(examples), size * _SORTED_BATCHES):
        pool = sorted(examples[start : start + size * _SORTED_BATCHES], key=lambda item: sum(map(len, item.texts)))
        batches += [pool[index : index + size] for index in range(0, len(pool), size)]
    chance.shuffle(batches)
    return batches
