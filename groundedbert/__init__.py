"""GroundedBERT: a BERT-family encoder joined with a visual embedding learned from captioned photos."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from groundedbert.kinds.classifier.predictor import Predictor
    from groundedbert.kinds.matcher.matcher import Matcher
    from groundedbert.library import GroundedBERT

__all__ = ["GroundedBERT", "Matcher", "Predictor"]

_MODULES = {
    "GroundedBERT": "groundedbert.library",
    "Matcher": "groundedbert.kinds.matcher.matcher",
    "Predictor": "groundedbert.kinds.classifier.predictor",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, because a CPU server must not pay for torch.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
