"""Distillation: a teacher model's probabilities take the place of a file's labels."""

from collections.abc import Sequence

from groundedbert.checkpoints import hub
from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.data.datasets.examples import Example
from groundedbert.errors import CheckpointError
from groundedbert.kinds.classifier.convert import read_candidate
from groundedbert.kinds.classifier.verdicts import softmax
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.tasks.task import Task
from groundedbert.training.calibration import logits_of

TEMPERATURE = 2.0
"""A model is nearly certain of examples that it was trained on. Softer targets also say how it ranks other labels."""
_LEAST_AGREEMENT = 0.75


def load_teacher(source: str, task: Task) -> GroundedBERTModel:
    """Outputs that have no names are taken in the task's order. `relabelled` refuses them if that was wrong."""
    origin, folder = hub.locate(source)
    config = CheckpointConfig.read_if_ours(folder)
    candidate = read_candidate(folder, origin)
    order = task.label_order(candidate.names)
    if len(candidate.names) != len(task.labels) or (config and not order):
        theirs, ours = ", ".join(candidate.names), ", ".join(task.label_names)
        raise CheckpointError(f"The teacher's labels are {theirs}, but those of {task.name} are {ours}.")
    if config and len(config.require_task().fields) != len(task.fields):
        raise CheckpointError(f"The teacher and {task.name} do not read the same number of texts.")
    candidate.model.config = candidate.model.config.answering(task, order)
    return candidate.model.freeze()


def relabelled(teacher: GroundedBERTModel, examples: Sequence[Example]) -> list[Example]:
    """The examples, with the teacher's probabilities as their targets."""
    probabilities = softmax(logits_of(teacher, examples), TEMPERATURE)
    agreement = (probabilities.argmax(axis=1) == [example.label for example in examples]).mean()
    if agreement < _LEAST_AGREEMENT:
        raise CheckpointError(
            f"The teacher agrees with only {agreement:.0%} of the labels. Check its task and its label order."
        )
    return [Example(each.texts, tuple(row)) for each, row in zip(examples, probabilities.tolist(), strict=True)]
