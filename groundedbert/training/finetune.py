"""Fine-tuning: a linear head on the joined representation, with the encoder adapted and the module frozen."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from accelerate import Accelerator

from groundedbert.checkpoints import hub
from groundedbert.checkpoints.config import CheckpointConfig, Stage
from groundedbert.data.datasets.examples import Example, one_hot
from groundedbert.data.datasets.holdout import hold_out
from groundedbert.data.datasets.labelled import Labelled
from groundedbert.engines.accelerator import ready_for_autocast, start_accelerator
from groundedbert.engines.batching import group_by_length
from groundedbert.errors import CheckpointError, InputError
from groundedbert.evaluation.any_task import evaluate_model
from groundedbert.evaluation.classification import score
from groundedbert.kinds.classifier.convert import read_candidate
from groundedbert.kinds.classifier.networks import predictor_of
from groundedbert.kinds.classifier.verdicts import Logits, softmax
from groundedbert.modeling import checkpoint
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.tasks.builtin import MNLI
from groundedbert.tasks.task import Output, Task, Texts
from groundedbert.training.augment import unrelated_pair
from groundedbert.training.calibration import fit_temperature
from groundedbert.training.entailment.premises import PremiseAssembler
from groundedbert.training.loop import fit, shuffled_batches, state_file
from groundedbert.training.objectives import Sample, samples, task_loss
from groundedbert.training.start import FinetuneSettings, starting_model

HELD_OUT_EXAMPLES = 3000
HELD_OUT_TITLE = "held-out slice of train"
_FEWEST_HELD_OUT = 200
# A model is nearly certain of examples that it was trained on. Softer targets also say how it ranks the other labels.
_DISTILLING_TEMPERATURE = 2.0
_LEAST_AGREEMENT = 0.75
# Padded tokens in one pass. Attention's memory grows with the square of a batch's longest input.
_CPU_TOKENS, _GPU_TOKENS = 1280, 16_384


@dataclass(frozen=True)
class TrainingData:
    task: Task
    examples: Labelled
    extra: Labelled = ()
    """Never held out. Each epoch takes its own share, so that each is seen once."""
    sentences: Sequence[str] = ()
    """More material for unrelated pairs and assembled premises."""
    paragraphs: Sequence[str] = ()
    """Real premises of several sentences, about which claims are made by rule."""


def finetune(data: TrainingData, settings: FinetuneSettings, output: Path, stage: Stage) -> CheckpointConfig:
    """Under torchrun, the first process alone scores and saves the model."""
    checkpoint.require_unused(output)
    accelerator, task, schedule = start_accelerator(), data.task, settings.schedule
    model = starting_model(task, settings, stage)
    train, held_out = hold_out(data.examples, HELD_OUT_EXAMPLES)
    assembler = _assembler(model, train, data) if task is MNLI and settings.assembled else None
    train = random.Random(schedule.seed).sample(train, min(len(train), settings.limit or len(train)))
    if settings.limit:  # A short run should not spend most of its time on scoring.
        held_out = held_out[: max(_FEWEST_HELD_OUT, settings.limit // 10)]
    extra = random.Random(schedule.seed).sample(data.extra, len(data.extra))
    if settings.teacher or settings.self_distil:
        train = _relabelled(accelerator, _teacher(settings.teacher, task) if settings.teacher else model, train)
        model.config = model.config.replace(temperature=_DISTILLING_TEMPERATURE)

    def batches(epoch: int, chance: random.Random) -> list[list[Sample]]:
        share = len(extra) // schedule.epochs
        examples = train + extra[epoch * share : (epoch + 1) * share]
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

    state = state_file(output, settings, model.config.encoder, data)
    fit(accelerator, model, batches, partial(task_loss, model), schedule, state, parts=parts)
    if accelerator.is_main_process:
        if held_out:
            model.config = _measured(accelerator, model, held_out)
        model.save_pretrained(output, half=model.config.adapter)
        state.unlink(missing_ok=True)
    return model.config


def _assembler(model: GroundedBERTModel, train: Sequence[Example], data: TrainingData) -> PremiseAssembler:
    def fits(texts: Texts) -> bool:
        try:
            model.tokenizer.encode(texts)
        except InputError:
            return False
        return True

    own = (text.strip() for example in train for text in example.texts)
    return PremiseAssembler(list(dict.fromkeys([*own, *data.sentences])), data.paragraphs, fits)


def _teacher(source: str, task: Task) -> GroundedBERTModel:
    """Outputs that have no names are taken in the task's order, and refused later if the labels disagree."""
    origin, folder = hub.locate(source)
    candidate = read_candidate(folder, origin, task)
    model = candidate.model
    model.config = model.config.replace(labels=task.label_order(candidate.names) or task.label_names)
    return model.freeze()


def _relabelled(accelerator: Accelerator, teacher: GroundedBERTModel, examples: Sequence[Example]) -> list[Example]:
    """With the teacher's probabilities as their targets."""
    probabilities = softmax(_logits(accelerator, teacher, examples), _DISTILLING_TEMPERATURE)
    agreement = (probabilities.argmax(axis=1) == [example.label for example in examples]).mean()
    if agreement < _LEAST_AGREEMENT:
        raise CheckpointError(
            f"The teacher agrees with only {agreement:.0%} of the labels. Check its task and its label order."
        )
    return [Example(each.texts, tuple(row)) for each, row in zip(examples, probabilities.tolist(), strict=True)]


def _logits(accelerator: Accelerator, model: GroundedBERTModel, examples: Sequence[Example]) -> Logits:
    model.to(accelerator.device).eval()
    with ready_for_autocast(accelerator, model), accelerator.autocast():
        return predictor_of(model).logits_of(example.texts for example in examples)


def _measured(accelerator: Accelerator, model: GroundedBERTModel, held_out: Labelled) -> CheckpointConfig:
    task = model.config.require_task()
    if task.output is not Output.LABEL:
        return model.config.replace(scores={HELD_OUT_TITLE: evaluate_model(model, held_out)})
    logits = _logits(accelerator, model, held_out)
    temperature = fit_temperature(logits, held_out)
    scores = score(task, softmax(logits, temperature), [example.label for example in held_out])
    return model.config.replace(temperature=temperature, scores={HELD_OUT_TITLE: scores})
