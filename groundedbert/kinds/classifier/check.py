"""The checks that an uploaded classifier must pass, in order."""

import numpy as np

from groundedbert.checkpoints.card import describe
from groundedbert.errors import CheckpointError
from groundedbert.kinds.classifier.convert import read_candidate
from groundedbert.kinds.classifier.label_order import find_label_order, probe_set
from groundedbert.kinds.classifier.networks import predictor_of
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.kinds.classifier.verdicts import softmax
from groundedbert.kinds.kind import Report, Upload
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.pretrained import explained
from groundedbert.tasks.builtin import TASKS

_LARGEST_DRIFT = 0.15
_SURE_ENOUGH = 0.9


def check(upload: Upload) -> Report:
    folder, origin, labels, target, announce = (
        upload.folder,
        upload.origin,
        upload.labels,
        upload.target,
        upload.announce,
    )
    task = TASKS[upload.task]
    announce("Reading the weights")
    candidate = read_candidate(folder, origin, task)
    model = candidate.model
    _require_finite(model)

    announce("Finding what the outputs mean")
    examples = probe_set(task)
    model.config = model.config.replace(labels=task.label_names)  # So that logits come in the head's own order.
    with explained("the model"):
        logits = predictor_of(model).logits_of(example.texts for example in examples)
    _require_trained_head(model, float(softmax(logits, 1.0).max(axis=1).mean()))
    order = find_label_order(task, logits, labels or candidate.names)
    model.config = model.config.replace(labels=order.labels)

    announce("Compiling")
    model.save_pretrained(target)
    served = softmax(Predictor.load(target).logits_of(example.texts for example in examples), 1.0)
    expected = softmax(logits[:, [order.labels.index(name) for name in task.label_names]], 1.0)
    if not np.abs(served - expected).max() <= _LARGEST_DRIFT:
        raise CheckpointError(
            "The model answers differently in this server's reduced precision, so it cannot be served."
        )
    probe_scores = {"accuracy": round(order.accuracy, 4), "examples": len(examples)}
    describe(target, model.config.replace(scores=model.config.scores | {"built-in probe set": probe_scores}))
    names = candidate.names or [f"LABEL_{index}" for index in range(len(task.labels))]
    return Report(candidate.kind, list(zip(names, order.labels, strict=True)), order.inferred, order.accuracy)


def _require_finite(model: GroundedBERTModel) -> None:
    for name, weight in model.named_parameters():
        if not weight.isfinite().all():
            name = name.removeprefix("encoder.transformer.")
            raise CheckpointError(f"{name} holds NaN or infinity. Use a checkpoint from before training diverged.")


def _require_trained_head(model: GroundedBERTModel, confidence: float) -> None:
    """transformers starts a head's bias at zero, and one step of training moves it."""
    if not model.require_head().bias.any() and confidence < _SURE_ENOUGH:
        raise CheckpointError(
            "The head is untrained: it is as it was initialised. Save the model after fine-tuning it."
        )
