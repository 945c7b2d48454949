"""GroundedBERT: a BERT-family encoder joined with a visual embedding learned from captioned photos."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from groundedbert.matcher import Matcher
    from groundedbert.modeling.model import GroundedBERT
    from groundedbert.predictor import Predictor

__all__ = ["GroundedBERT", "Matcher", "Predictor"]

_MODULES = {
    "GroundedBERT": "groundedbert.modeling.model",
    "Matcher": "groundedbert.matcher",
    "Predictor": "groundedbert.predictor",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, because a CPU server must not pay for torch.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
