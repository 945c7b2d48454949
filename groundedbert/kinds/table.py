"""Every kind of model."""

from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.errors import CheckpointError
from groundedbert.kinds.classifier.kind import CLASSIFIER
from groundedbert.kinds.kind import Kind
from groundedbert.kinds.matcher.kind import MATCHER

KINDS = [CLASSIFIER, MATCHER]


def kind_of(config: CheckpointConfig) -> Kind:
    for kind in KINDS:
        if kind.name == config.kind:
            return kind
    known = ", ".join(kind.name for kind in KINDS)
    raise CheckpointError(f"The checkpoint's kind is {config.kind!r}, and this release has only these: {known}.")
