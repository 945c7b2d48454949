"""A torch model's scores on its task, whether that is answered with a label, a score or a span."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.stats import pearsonr, spearmanr

from groundedbert.data.datasets.examples import Example
from groundedbert.data.datasets.labelled import Labelled
from groundedbert.engines.accelerator import running
from groundedbert.evaluation.classification import evaluate
from groundedbert.evaluation.outputs import in_batches
from groundedbert.evaluation.spans import answer, span_scores
from groundedbert.kinds.classifier.networks import predictor_of
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.tasks.task import Output


def evaluate_model(model: GroundedBERTModel, examples: Labelled) -> dict[str, float]:
    with running(model):
        match model.config.require_task().output:
            case Output.SPAN:
                return span_scores(examples, answer(model, examples))
            case Output.SCORE:
                inputs = [model.tokenizer.encode_to_fit(example.texts) for example in examples]
                return _correlations([float(row) for row in in_batches(model, model)(inputs, "Scoring")], examples)
            case Output.LABEL:
                return evaluate(predictor_of(model), examples)


def _correlations(given: Sequence[float], examples: Sequence[Example]) -> dict[str, float]:
    """How well the `given` scores agree with the examples' own."""
    gold = [example.target[0] for example in examples]
    varies = len(set(given)) > 1 and len(set(gold)) > 1  # Otherwise no correlation is defined.
    measures = {"pearson": pearsonr, "spearman": spearmanr} if varies else {}
    scores = {name: round(float(measure(given, gold).statistic), 4) for name, measure in measures.items()}
    return scores | {"examples": len(examples)}


def evaluate_similarity(
    encode: Callable[[Sequence[str]], NDArray[np.float32]], pairs: Sequence[Example]
) -> dict[str, float]:
    """How well the cosines of the unit vectors from `encode` agree with people's ratings of the pairs."""
    vectors = encode([text for pair in pairs for text in pair.texts])
    return _correlations(np.vecdot(vectors[::2], vectors[1::2]).tolist(), pairs)
