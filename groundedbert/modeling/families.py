"""What differs between the supported encoder families, as one table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from groundedbert.errors import CheckpointError


@dataclass(frozen=True)
class Family:
    projections: tuple[str, str, str]
    """The names of an attention block's query, key and value layers."""
    pooler: str
    """Where transformers' sequence classifier keeps the dense layer that pools [CLS]."""
    head: str
    reserved_positions: int = 0


FAMILIES = {
    "bert": Family(("query", "key", "value"), "pooler.dense", "classifier"),
    "roberta": Family(("query", "key", "value"), "classifier.dense", "classifier.out_proj", reserved_positions=2),
    "deberta-v2": Family(("query_proj", "key_proj", "value_proj"), "pooler.dense", "classifier"),
}


def family_of(config: Mapping[str, Any]) -> Family:
    kind = config.get("model_type")
    if not isinstance(kind, str) or kind not in FAMILIES:
        raise CheckpointError(f"The model's type is {kind!r}. Use a BERT, RoBERTa or DeBERTa-v2/v3 model.")
    if config.get("is_decoder") or config.get("position_embedding_type") not in (None, "absolute"):
        raise CheckpointError("Decoders and BERT variants with relative positions are not supported.")
    return FAMILIES[kind]
