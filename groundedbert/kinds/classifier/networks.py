"""The classifier's one network, in torch."""

from pathlib import Path

from torch import Tensor, nn

from groundedbert.engines.network import Definition
from groundedbert.engines.torch_engine import TorchEngine
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.kinds.classifier.verdicts import LOGIT_PARTS
from groundedbert.modeling.model import GroundedBERTModel


class _LogitParts(nn.Module):
    def __init__(self, model: GroundedBERTModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        return self.model.logit_parts(input_ids, attention_mask, token_type_ids)


def definition_of(model: GroundedBERTModel) -> Definition:
    return Definition.of_text(_LogitParts(model), model.tokenizer, LOGIT_PARTS)


def classifier(checkpoint: Path) -> Definition:
    return definition_of(GroundedBERTModel.from_pretrained(checkpoint).freeze())


def predictor_of(model: GroundedBERTModel) -> Predictor:
    """A predictor that answers from these very weights, on their device and in their precision."""
    return Predictor(model.config, model.tokenizer, TorchEngine(definition_of(model)))
