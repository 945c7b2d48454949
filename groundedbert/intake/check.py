"""The checks that a model passes on its way in, in order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from groundedbert import hub
from groundedbert.card import describe
from groundedbert.config import HubModel
from groundedbert.errors import CheckpointError
from groundedbert.evaluation.classification import example_logits
from groundedbert.intake.archives import find_model_folder, unpack
from groundedbert.intake.convert import read_candidate
from groundedbert.intake.probe import find_label_order, probe_set
from groundedbert.modeling.model import GroundedBERT
from groundedbert.modeling.pretrained import explained
from groundedbert.predictor import Predictor, softmax
from groundedbert.tasks import Task

_LARGEST_DRIFT = 0.15
_SURE_ENOUGH = 0.9


@dataclass(frozen=True)
class Report:
    kind: str
    mapping: list[tuple[str, str]]
    """For each output, the upload's name and ours."""
    inferred: bool
    probe_accuracy: float


def check_and_store(
    source: Path | str,
    task: Task,
    labels: Sequence[str],
    *,
    scratch: Path,
    target: Path,
    unpacked_limit: int,
    announce: Callable[[str], object],
) -> Report:
    """Writes `source` (an archive, a folder or a hub id) to `target` in our format, or raises the reason not to."""
    announce("Unpacking" if isinstance(source, Path) else "Downloading")
    folder, origin = _open(source, scratch, unpacked_limit)
    announce("Reading the weights")
    candidate = read_candidate(folder, origin, task)
    model = candidate.model
    _require_finite(model)

    announce("Finding what the outputs mean")
    examples = probe_set(task)
    model.config = model.config.replace(labels=task.label_names)  # So that logits come in the head's own order.
    with explained("the model"):
        logits = example_logits(model.predictor(), examples)
    _require_trained_head(model, float(softmax(logits, 1.0).max(axis=1).mean()))
    order = find_label_order(task, logits, labels or candidate.names)
    model.config = model.config.replace(labels=order.labels)

    announce("Compiling")
    model.save_pretrained(target)
    served = softmax(example_logits(Predictor.load(target), examples), 1.0)
    expected = softmax(logits[:, [order.labels.index(name) for name in task.label_names]], 1.0)
    if not np.abs(served - expected).max() <= _LARGEST_DRIFT:
        raise CheckpointError(
            "The model answers differently in this server's reduced precision, so it cannot be served."
        )
    probe_scores = {"accuracy": round(order.accuracy, 4), "examples": len(examples)}
    describe(target, model.config.replace(scores=model.config.scores | {"built-in probe set": probe_scores}))
    names = candidate.names or [f"LABEL_{index}" for index in range(len(task.labels))]
    return Report(candidate.kind, list(zip(names, order.labels, strict=True)), order.inferred, order.accuracy)


def _open(source: Path | str, scratch: Path, limit: int) -> tuple[Path, HubModel | None]:
    if isinstance(source, str):
        origin = hub.pin(source)
        return hub.fetch(origin), origin
    if source.is_file():
        unpack(source, scratch, limit)
    return find_model_folder(source if source.is_dir() else scratch), None


def _require_finite(model: GroundedBERT) -> None:
    for name, weight in model.named_parameters():
        if not weight.isfinite().all():
            name = name.removeprefix("encoder.transformer.")
            raise CheckpointError(f"{name} holds NaN or infinity. Use a checkpoint from before training diverged.")


def _require_trained_head(model: GroundedBERT, confidence: float) -> None:
    """transformers starts a head's bias at zero, and one step of training moves it."""
    if not model.require_head().bias.any() and confidence < _SURE_ENOUGH:
        raise CheckpointError(
            "The head is untrained: it is as it was initialised. Save the model after fine-tuning it."
        )
