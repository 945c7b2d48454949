"""What differs between the supported encoder families, as one table."""

from dataclasses import dataclass

from transformers import PretrainedConfig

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
    "bert": Family(("query", "key", "value"), "bert.pooler.dense", "classifier"),
    "roberta": Family(("query", "key", "value"), "classifier.dense", "classifier.out_proj", reserved_positions=2),
    "deberta-v2": Family(("query_proj", "key_proj", "value_proj"), "pooler.dense", "classifier"),
}


def family_of(config: PretrainedConfig) -> Family:
    if config.model_type not in FAMILIES:
        raise CheckpointError(
            f"The encoder is of type {config.model_type!r}. Use a BERT, RoBERTa or DeBERTa-v2/v3 model."
        )
    if getattr(config, "is_decoder", False) or getattr(config, "position_embedding_type", None) not in (None, "absolute"):
        raise CheckpointError("Decoders and BERT variants with relative positions are not supported.")
    return FAMILIES[config.model_type]
