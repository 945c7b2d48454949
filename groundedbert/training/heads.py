"""Where a classifier's head starts from, if not from random weights."""

from collections.abc import Sequence

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from groundedbert.data.datasets.examples import Example
from groundedbert.evaluation.outputs import in_batches
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.pretrained import Pretrained

_MOST_EXAMPLES = 2000
_INVERSE_PENALTY = 0.01
"""scikit-learn's `C`. A strong penalty leaves the head unsure, so that the encoder still has something to learn."""


@torch.no_grad()
def copy_published_head(model: GroundedBERTModel, pretrained: Pretrained) -> bool:
    """Copies the classifier that the encoder was published with, if its labels are this task's. Says if it did."""
    task = model.config.require_task()
    order = task.label_order(pretrained.labels)
    if not (pretrained.pooler and pretrained.head and order and len(order) == pretrained.head.out_features):
        return False
    rows, head = [order.index(name) for name in task.label_names], model.require_head()
    head.weight.zero_()[:, : pretrained.head.in_features] = pretrained.head.weight[rows]
    head.bias.copy_(pretrained.head.bias[rows])
    return True


@torch.no_grad()
def fit_head(model: GroundedBERTModel, examples: Sequence[Example]) -> None:
    """Fits the head by logistic regression on the encoder as it is, so that few steps of training are then enough.

    A pooler that was trained for another task discards what that task did not need. It is replaced by one that only
    standardises the state of [CLS], to a spread of a half, at which its activation function flattens few values.
    """

    def cls_states(*batch: Tensor) -> Tensor:
        """The last layer's state at [CLS], and then the visual embedding."""
        states = model.encoder(*batch, first_only=True)
        return torch.cat([states[-1], model.grounding(states)], dim=-1) if model.grounding else states[-1]

    examples = examples[:_MOST_EXAMPLES]
    labels = [example.label for example in examples]
    if len(set(labels)) < 2:
        return
    inputs, width = [model.tokenizer.encode_to_fit(each.texts) for each in examples], model.pooler.in_features
    textual, visual = torch.stack(in_batches(model, cls_states)(inputs, "Scoring")).tensor_split([width], dim=1)
    scale = torch.eye(*model.pooler.weight.shape) / (2 * textual.std(dim=0).clamp(min=0.05))
    model.pooler.weight.copy_(scale)
    model.pooler.bias.copy_(-scale @ textual.mean(dim=0))

    features = torch.cat([model.pooler_activation((textual - textual.mean(dim=0)) @ scale.T), visual], dim=1)
    mean, spread = features.mean(dim=0), features.std(dim=0) + 0.02
    regression = LogisticRegression(C=_INVERSE_PENALTY, max_iter=300).fit((features - mean) / spread, labels)
    weight, bias = torch.tensor(regression.coef_).float() / spread, torch.tensor(regression.intercept_).float()
    if len(weight) == 1:  # For two labels, scikit-learn gives only the difference between their logits.
        weight, bias = torch.cat([-weight, weight]) / 2, torch.cat([-bias, bias]) / 2
    head, seen = model.require_head(), regression.classes_.tolist()
    head.weight.zero_()[seen] = weight.to(head.weight)
    head.bias.zero_()[seen] = (bias - weight @ mean).to(head.bias)
