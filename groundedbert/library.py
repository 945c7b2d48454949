"""`GroundedBERT` as the library's users see it: the torch module, with methods that take plain text."""

from groundedbert.kinds.classifier.networks import predictor_of
from groundedbert.kinds.classifier.predictor import Predictor
from groundedbert.kinds.classifier.verdicts import Prediction
from groundedbert.modeling.model import GroundedBERTModel


class GroundedBERT(GroundedBERTModel):
    def predictor(self) -> Predictor:
        """Answers from these very weights, on their device and in their precision."""
        return predictor_of(self)

    def predict(self, *texts: str, truncate: bool = False) -> Prediction:
        return self.predictor().predict(*texts, truncate=truncate)
