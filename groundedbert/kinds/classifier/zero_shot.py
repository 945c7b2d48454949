"""Zero-shot classification: each candidate label becomes a hypothesis about the text."""

from collections.abc import Sequence

import numpy as np

from groundedbert.errors import InputError
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.kinds.classifier.verdicts import softmax
from groundedbert.text.checks import check_text
from groundedbert.text.tokenizer import Tokens

DEFAULT_TEMPLATE = "This example is {}."
MAX_LABELS = 64


def encode_pairs(
    predictor: Predictor, text: object, labels: Sequence[object], template: object, truncate: bool
) -> dict[str, Tokens]:
    """An entailment input for each label. The text is its premise, and the filled-in template its hypothesis."""
    if not 1 <= len(labels) <= MAX_LABELS:
        raise InputError(f"Give 1 to {MAX_LABELS} labels, not {len(labels)}.", "batch_size", "candidate_labels")
    text = check_text(text, "inputs", "text")
    names = list(dict.fromkeys(check_text(label, "candidate_labels", "candidate label") for label in labels))
    if not isinstance(template, str) or template.count("{}") != 1:
        raise InputError("The template must have {} once, where the label goes.", "invalid", "hypothesis_template")
    return {name: predictor.encode((text, template.replace("{}", name)), truncate) for name in names}


def rank(predictor: Predictor, pairs: dict[str, Tokens], multi_label: bool) -> list[tuple[str, float]]:
    """Scores the labels as transformers' zero-shot pipeline does, and sorts them, best first."""
    verdicts = predictor.judge(list(pairs.values()))
    entailment, neutral, contradiction = np.array([verdict.logits for verdict in verdicts], np.float32).T
    if len(pairs) > 1 and not multi_label:
        scores = softmax(entailment[None], 1.0)[0]
    else:
        # The pipeline weighs entailment against contradiction alone. A model that calls unrelated texts neutral would
        # then give an unrelated label an arbitrary score, so for such a model neutral counts against the label too.
        rivals = [contradiction, neutral] if predictor.config.unrelated_is_neutral else [contradiction]
        scores = softmax(np.stack([entailment, *rivals], axis=1), 1.0)[:, 0]
    return sorted(zip(pairs, scores.tolist(), strict=True), key=lambda item: -item[1])
