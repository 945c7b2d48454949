"""What differs between the supported encoder families, as one table. The defaults are BERT's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from groundedbert.errors import CheckpointError


def _finish_bert_layer(layer: Any, context: Tensor, residual: Tensor) -> Tensor:
    attended = layer.attention.output(context, residual)
    return layer.output(layer.intermediate(attended), attended)


def _finish_distilbert_layer(layer: Any, context: Tensor, residual: Tensor) -> Tensor:
    attended = layer.sa_layer_norm(layer.attention.out_lin(context) + residual)
    return layer.output_layer_norm(layer.ffn.ff_chunk(attended) + attended)


@dataclass(frozen=True)
class Family:
    stack: str = "encoder"
    """The module of transformers' model that holds the list of layers."""
    attention: str = "attention.self"
    """The module of a layer that holds the `projections`."""
    projections: tuple[str, str, str] = ("query", "key", "value")
    finish_layer: Callable[[Any, Tensor, Tensor], Tensor] = _finish_bert_layer
    """Runs the part of a layer that follows attention, given the layer, attention's result and the layer's input."""
    linears: str = r"query|key|value|dense|\w+_proj"
    """A regular expression for the names of a layer's linear modules, which a LoRA adapter adapts."""
    pooler: str = "pooler.dense"
    """Where transformers' sequence classifier keeps the dense layer that pools [CLS]."""
    head: str = "classifier"
    reserved_positions: int = 0
    """How many position embeddings no token can use."""
    takes_token_types: bool = True
    bert_settings: Callable[[Any], Mapping[str, Any]] = field(default=lambda config: {})
    """From the family's config, the settings that it lacks or names differently, under the names that we read."""


FAMILIES = {
    "bert": Family(),
    "roberta": Family(pooler="classifier.dense", head="classifier.out_proj", reserved_positions=2),
    "deberta-v2": Family(projections=("query_proj", "key_proj", "value_proj")),
    "distilbert": Family(
        stack="transformer",
        attention="attention",
        projections=("q_lin", "k_lin", "v_lin"),
        finish_layer=_finish_distilbert_layer,
        linears=r"\w+_lin|lin\d",
        pooler="pre_classifier",
        takes_token_types=False,
        bert_settings=lambda config: {
            "hidden_dropout_prob": config.dropout,
            "attention_probs_dropout_prob": config.attention_dropout,
            "pooler_hidden_act": "relu",
            "type_vocab_size": 0,
        },
    ),
}


def family_of(config: Mapping[str, Any]) -> Family:
    kind = config.get("model_type")
    if not isinstance(kind, str) or kind not in FAMILIES:
        raise CheckpointError(f"The model's type is {kind!r}. Use a BERT, RoBERTa or DeBERTa-v2/v3, or a DistilBERT.")
    if config.get("is_decoder") or config.get("position_embedding_type") not in (None, "absolute"):
        raise CheckpointError("Decoders and BERT variants with relative positions are not supported.")
    return FAMILIES[kind]
