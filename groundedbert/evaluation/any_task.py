"""A torch model's scores on its task, whether that is answered with a label, a score or a span."""

from collections.abc import Sequence

from scipy.stats import pearsonr, spearmanr

from groundedbert.data.datasets.examples import Example
from groundedbert.data.datasets.labelled import Labelled
from groundedbert.engines.accelerator import running
from groundedbert.evaluation.classification import evaluate
from groundedbert.evaluation.outputs import outputs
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
                return correlations([float(row) for row in outputs(model, model, inputs)], examples)
            case Output.LABEL:
                return evaluate(predictor_of(model), examples)


def correlations(given: Sequence[float], examples: Sequence[Example]) -> dict[str, float]:
    """How well the `given` scores agree with the examples' own."""
    gold = [example.target[0] for example in examples]
    varies = len(set(given)) > 1 and len(set(gold)) > 1  # Otherwise no correlation is defined.
    measures = {"pearson": pearsonr, "spearman": spearmanr} if varies else {}
    scores = {name: round(float(measure(given, gold).statistic), 4) for name, measure in measures.items()}
    return scores | {"examples": len(examples)}
