"""Fine-tuning: a linear head on the joined representation, with the encoder adapted and the module frozen."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from groundedbert.checkpoints.config import CheckpointConfig, Stage
from groundedbert.data.datasets.examples import Example, one_hot
from groundedbert.data.datasets.holdout import hold_out, hold_out_by_label
from groundedbert.data.datasets.labelled import Labelled
from groundedbert.engines.accelerator import start_accelerator
from groundedbert.engines.batching import group_by_length
from groundedbert.evaluation.any_task import evaluate_model
from groundedbert.evaluation.classification import score
from groundedbert.kinds.classifier.verdicts import softmax
from groundedbert.modeling import checkpoint
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.tasks.builtin import MNLI
from groundedbert.tasks.task import Output, Task
from groundedbert.training import teacher
from groundedbert.training.augment import unrelated_pair
from groundedbert.training.calibration import fit_temperature, logits_of
from groundedbert.training.entailment.premises import PremiseAssembler
from groundedbert.training.loop import fit, shuffled_batches, state_file
from groundedbert.training.objectives import Sample, samples, task_loss
from groundedbert.training.start import FinetuneSettings, starting_model

HELD_OUT_EXAMPLES = 3000
HELD_OUT_TITLE = "held-out slice of train"
_FEWEST_HELD_OUT = 200
_MOST_ROWS_FOR_TWO_RUNS = 500
# Padded tokens in one pass. Attention's memory grows with the square of a batch's longest input.
_CPU_TOKENS, _GPU_TOKENS = 1280, 16_384


@dataclass(frozen=True)
class TrainingData:
    task: Task
    examples: Labelled
    extra: Labelled = ()
    """More examples, which are never held out. They are shared out among the epochs, so that each is seen once."""
    sentences: Sequence[str] = ()
    """More material for unrelated pairs and assembled premises."""
    paragraphs: Sequence[str] = ()
    """Real premises of several sentences, about which claims are made by rule."""


def finetune(data: TrainingData, settings: FinetuneSettings, output: Path, stage: Stage) -> CheckpointConfig:
    """Trains, calibrates and saves a model. Under torchrun, the first process alone scores and saves it."""
    checkpoint.require_unused(output)
    accelerator = start_accelerator()
    train, held_out = split_for_calibration(data.task, data.examples)
    if settings.limit:  # A short run should not spend most of its time on scoring.
        held_out = held_out[: max(_FEWEST_HELD_OUT, settings.limit // 10)]
    model, state = _train(accelerator, data, train, settings, output, stage)
    config = _measured(model, held_out) if held_out and accelerator.is_main_process else model.config
    states = [state]
    if held_out and trains_on_every_row(data.task, data.examples) and (settings.limit or math.inf) > len(train):
        del model  # It was a trial, which has given the temperature and the scores.
        model, state = _train(accelerator, data, data.examples, settings, output, stage)
        states.append(state)
    if accelerator.is_main_process:
        model.config = config
        model.save_pretrained(output, half=config.adapter)
        for state in states:
            state.unlink(missing_ok=True)
    return config


def trains_on_every_row(task: Task, examples: Labelled) -> bool:
    """Whether a file is too small to spare the held-out rows, so that a second run learns from those too."""
    return task.is_own and len(examples) < _MOST_ROWS_FOR_TWO_RUNS


def split_for_calibration(task: Task, examples: Labelled) -> tuple[list[Any], list[Any]]:
    """The examples to train on, and those to hold out."""
    if not task.is_own:
        return hold_out(examples, HELD_OUT_EXAMPLES)
    share = 4 if trains_on_every_row(task, examples) else 10
    return hold_out_by_label(examples, min(len(examples) // share, HELD_OUT_EXAMPLES))


def _train(
    accelerator: Accelerator, data: TrainingData, kept: Labelled, settings: FinetuneSettings, output: Path, stage: Stage
) -> tuple[GroundedBERTModel, Path]:
    """One run on the examples that were `kept` for training. Returns the model, and the file with its progress."""
    task, schedule = data.task, settings.schedule
    train = random.Random(schedule.seed).sample(kept, min(len(kept), settings.limit or len(kept)))
    model = starting_model(task, settings, stage, train)
    assembler = _assembler(model, kept, data) if task == MNLI and settings.assembled else None
    extra = random.Random(schedule.seed).sample(data.extra, len(data.extra))
    if settings.teacher or settings.self_distil:
        taught_by = teacher.load_teacher(settings.teacher, task) if settings.teacher else model
        train = teacher.relabelled(taught_by, train)
        model.config = model.config.replace(temperature=teacher.TEMPERATURE)

    def batches(epoch: int, chance: random.Random) -> list[list[Sample]]:
        share = math.ceil(len(extra) / schedule.epochs)  # Every epoch needs as many, so the last may wrap around.
        examples = train + [extra[index % len(extra)] for index in range(epoch * share, (epoch + 1) * share)]
        if task.unrelated_label:
            target, count = one_hot(task, task.unrelated_label), int(len(train) * settings.unrelated_share)
            examples += [unrelated_pair(train, data.sentences, target, chance) for _ in range(count)]
        if assembler:
            examples = assembler.extend(examples, chance, settings.assembled)
        return shuffled_batches(
            samples(model, examples, chance), lambda sample: len(sample.tokens), schedule.batch_size, chance
        )

    def parts(batch: Sequence[Sample]) -> list[list[Sample]]:
        budget = _CPU_TOKENS if accelerator.device.type == "cpu" else _GPU_TOKENS
        groups = group_by_length([len(sample.tokens) for sample in batch], budget)
        return [[batch[index] for index in group] for group in groups]

    state = state_file(output, settings, model.config.encoder, data, len(kept))
    fit(accelerator, model, batches, partial(task_loss, model), schedule, state, parts=parts)
    return model, state


def _assembler(model: GroundedBERTModel, train: Sequence[Example], data: TrainingData) -> PremiseAssembler:
    own = (text.strip() for example in train for text in example.texts)
    return PremiseAssembler(list(dict.fromkeys([*own, *data.sentences])), data.paragraphs, model.tokenizer.fits)


def _measured(model: GroundedBERTModel, held_out: Labelled) -> CheckpointConfig:
    """The model's config, with the temperature and the scores that the held-out examples give."""
    task = model.config.require_task()
    if task.output is not Output.LABEL:
        return model.config.replace(scores={HELD_OUT_TITLE: evaluate_model(model, held_out)})
    logits = logits_of(model, held_out)
    temperature = fit_temperature(logits, held_out)
    scores = score(task, softmax(logits, temperature), [example.label for example in held_out])
    return model.config.replace(temperature=temperature, scores={HELD_OUT_TITLE: scores})
