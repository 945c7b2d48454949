"""The checks that an uploaded classifier must pass, in order."""

from pathlib import Path

import numpy as np

from groundedbert.checkpoints.card import describe
from groundedbert.checkpoints.config import CONFIG_FILE, read_json_object
from groundedbert.errors import CheckpointError
from groundedbert.kinds.classifier.convert import read_candidate
from groundedbert.kinds.classifier.label_order import find_label_order, probe_set
from groundedbert.kinds.classifier.networks import predictor_of
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.kinds.classifier.upload_task import choose_task, labels_by_name
from groundedbert.kinds.classifier.verdicts import Logits, softmax
from groundedbert.kinds.kind import Report, Upload
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.pretrained import explained
from groundedbert.modeling.weight_files import require_finite
from groundedbert.tasks.builtin import COLA, MNLI

_LARGEST_DRIFT = 0.15
_SURE_ENOUGH = 0.9


def check(upload: Upload) -> Report:
    upload.announce("Reading the weights")
    candidate = read_candidate(upload.folder, upload.origin)
    model, names = candidate.model, candidate.names
    require_finite(model)
    task = choose_task(upload, names)

    upload.announce("Finding what the outputs mean")
    # A task that has no probe set borrows the texts of one, without their labels.
    probed = COLA if len(task.fields) == 1 else MNLI
    texts = [example.texts for example in probe_set(probed)]
    # With the labels in the task's order, the predictor returns the logits in the head's own order.
    sent, model.config = model.config, model.config.answering(task)
    with explained("the model"):
        logits = predictor_of(model).logits_of(texts)
    _require_trained_head(model, logits)
    order = find_label_order(task, logits, upload.labels or names) if task == probed else None
    if order is None:
        _require_single_label(upload.folder)
    labels = order.labels if order else labels_by_name(task, upload, names)
    mapping = list(zip(names, labels, strict=True))
    # The checkpoint still reads files that are laid out like its training file, under any new names.
    numbered = [dict(mapping).get(name, name) for name in sent.numbered_labels]
    model.config = model.config.replace(labels=labels, columns=sent.columns or task.columns, numbered_labels=numbered)

    upload.announce("Compiling")
    model.save_pretrained(upload.target)
    served = Predictor.load(upload.target).probabilities_of(texts)
    expected = softmax(logits[:, [labels.index(name) for name in task.label_names]], model.config.temperature)
    if not np.abs(served - expected).max() <= _LARGEST_DRIFT:
        raise CheckpointError(
            "The model answers differently in this server's reduced precision, so it cannot be served."
        )
    if order is None:
        return Report(candidate.kind, mapping)
    probe_scores = {"accuracy": round(order.accuracy, 4), "examples": len(texts)}
    describe(upload.target, model.config.replace(scores=model.config.scores | {"built-in probe set": probe_scores}))
    return Report(candidate.kind, mapping, order.inferred, order.accuracy)


def _require_single_label(folder: Path) -> None:
    """A probe set is better evidence: transformers also calls a model multi-label if it learned soft labels."""
    problem = read_json_object(folder / CONFIG_FILE).get("problem_type") if (folder / CONFIG_FILE).is_file() else None
    if problem in ("regression", "multi_label_classification"):
        raise CheckpointError(
            f"The model's problem_type is {problem}. Regression and multi-label models cannot be served, because a "
            f"verdict is one label out of several. If its labels do exclude one another, correct {CONFIG_FILE}."
        )


def _require_trained_head(model: GroundedBERTModel, logits: Logits) -> None:
    """Refuses a head only if it shows every sign of being as transformers initialised it.

    Its bias is zero, which one step of training would change. Its weights are as small as they were drawn, and its
    answers are unsure. The last two spare a head that was trained without a bias.
    """
    if not np.isfinite(logits).all():
        raise CheckpointError(
            "The model's outputs are NaN or infinite. Use a checkpoint from before training diverged."
        )
    head, confidence = model.require_head(), softmax(logits, 1.0).max(axis=1).mean()
    is_small = head.weight.std() < 1.5 * model.encoder.config.initializer_range
    if not head.bias.any() and is_small and confidence < _SURE_ENOUGH:
        raise CheckpointError(
            "The head is untrained: it is as it was initialised. Save the model after fine-tuning it."
        )
