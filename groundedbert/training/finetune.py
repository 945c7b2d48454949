"""Fine-tuning: a linear head on the joined representation, with the encoder adapted and the module frozen."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from accelerate import Accelerator

from groundedbert.config import CheckpointConfig, Stage
from groundedbert.data.examples import one_hot
from groundedbert.data.holdout import hold_out
from groundedbert.data.labelled import Labelled
from groundedbert.evaluation.any_task import evaluate_model
from groundedbert.evaluation.classification import example_logits, score
from groundedbert.modeling import checkpoint
from groundedbert.modeling.model import GroundedBERT
from groundedbert.predictor import softmax
from groundedbert.tasks import Kind, Task
from groundedbert.training.augment import unrelated_pair
from groundedbert.training.calibration import fit_temperature
from groundedbert.training.loop import deal, fit, ready_for_autocast, start_accelerator, state_file
from groundedbert.training.objectives import Sample, samples, task_loss
from groundedbert.training.start import FinetuneSettings, starting_model

HELD_OUT_EXAMPLES = 3000
HELD_OUT_TITLE = "held-out slice of train"
_FEWEST_HELD_OUT = 200


@dataclass(frozen=True)
class TrainingData:
    task: Task
    examples: Labelled
    extra: Labelled = ()
    """Never held out. Each epoch takes its own share, so that each is seen once."""
    sentences: Sequence[str] = ()
    """More material for unrelated pairs."""


def finetune(data: TrainingData, settings: FinetuneSettings, output: Path, stage: Stage) -> CheckpointConfig:
    """Under torchrun, the first process alone scores and saves the model."""
    checkpoint.require_unused(output)
    accelerator, task, schedule = start_accelerator(), data.task, settings.schedule
    model = starting_model(task, settings, stage)
    train, held_out = hold_out(data.examples, HELD_OUT_EXAMPLES)
    train = random.Random(schedule.seed).sample(train, min(len(train), settings.limit or len(train)))
    if settings.limit:  # A short run should not spend most of its time on scoring.
        held_out = held_out[: max(_FEWEST_HELD_OUT, settings.limit // 10)]
    extra = random.Random(schedule.seed).sample(data.extra, len(data.extra))

    def batches(epoch: int, chance: random.Random) -> list[list[Sample]]:
        share = len(extra) // schedule.epochs
        examples = train + extra[epoch * share : (epoch + 1) * share]
        if task.unrelated_label:
            target, count = one_hot(task, task.unrelated_label), int(len(train) * settings.unrelated_share)
            examples += [unrelated_pair(train, data.sentences, target, chance) for _ in range(count)]
        return deal(samples(model, examples, chance), lambda sample: len(sample.tokens), schedule.batch_size, chance)

    state = state_file(output, settings, model.config.encoder, data)
    fit(accelerator, model, batches, partial(task_loss, model), schedule, state)
    if accelerator.is_main_process:
        if held_out:
            model.config = _measured(accelerator, model, held_out)
        model.save_pretrained(output, half=model.config.adapter)
        state.unlink(missing_ok=True)
    return model.config


def _measured(accelerator: Accelerator, model: GroundedBERT, held_out: Labelled) -> CheckpointConfig:
    task = model.config.require_task()
    if task.kind is not Kind.LABEL:
        return model.config.replace(scores={HELD_OUT_TITLE: evaluate_model(model, held_out)})
    with ready_for_autocast(accelerator, model), accelerator.autocast():
        logits = example_logits(model.predictor(), held_out)
    temperature = fit_temperature(logits, held_out)
    scores = score(task, softmax(logits, temperature), [example.label for example in held_out])
    return model.config.replace(temperature=temperature, scores={HELD_OUT_TITLE: scores})
