"""Finding out what a model's outputs mean, from its answers to a probe set: easy examples whose labels are known.

CoLA and MNLI have one each, in `probe_sets/`. They were written for this project and are model-labelled.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import numpy as np

from groundedbert.data.datasets.examples import Example, read_examples
from groundedbert.errors import CheckpointError
from groundedbert.kinds.classifier.upload_task import other_task_advice
from groundedbert.kinds.classifier.verdicts import Logits, softmax
from groundedbert.tasks.task import Task

_LEAST_ACCURACY = 0.75
_LEAST_LEAD_OVER_CHANCE = 0.15
_UNNAMED = re.compile(r"(label|class)?[ _-]?\d+", re.IGNORECASE)


@dataclass(frozen=True)
class LabelOrder:
    labels: tuple[str, ...]
    inferred: bool
    accuracy: float


def probe_set(task: Task) -> list[Example]:
    return read_examples(Path(__file__).parent / "probe_sets" / f"{task.name}.tsv", task)


def find_label_order(task: Task, logits: Logits, names: Sequence[str]) -> LabelOrder:
    """The order that fits the model's `logits` for the probe set. `names`, if they say anything, must agree."""
    expected = [task.label_names[example.label] for example in probe_set(task)]

    def accuracy(order: Sequence[str]) -> float:
        return float(np.mean(np.array(order)[logits.argmax(axis=1)] == expected))

    best = max(permutations(task.label_names), key=accuracy)
    # A random head on a fine-tuned encoder can sort the probe set well by luck, but never with confidence.
    lead = softmax(logits, 1.0).max(axis=1).mean() - 1 / len(task.labels)
    inferred, named = all(_UNNAMED.fullmatch(name) for name in names), task.label_order(names)
    foreign = f"The labels {','.join(names)} are not those of {task.name}."
    if accuracy(best) < _LEAST_ACCURACY or lead < _LEAST_LEAD_OVER_CHANCE:
        if not inferred and not named:
            raise CheckpointError(f"{foreign} {other_task_advice(names)}")
        raise CheckpointError(
            f"The head looks untrained for {task.name}: in its best label order it gets {accuracy(best):.0%} of "
            f"{len(expected)} easy examples right, with {lead + 1 / len(task.labels):.0%} confidence. "
            "Upload the model as saved after fine-tuning, with its own tokenizer."
            + (f" Was it trained for something else? {other_task_advice(names)}" if inferred else "")
        )
    fix = f"The order that fits its answers is {','.join(best)} ({accuracy(best):.0%} right). Give that as its labels."
    if not inferred and not named:
        raise CheckpointError(f"{foreign} {fix}")
    if named and named != best:
        raise CheckpointError(
            f"The labels {','.join(names)} contradict the model: in that order it gets {accuracy(named):.0%} of "
            f"{len(expected)} easy examples right. {fix}"
        )
    return LabelOrder(best, inferred, accuracy(best))
