"""A GroundedBERT classifier, rebuilt as a transformers model."""

from copy import deepcopy

from transformers import AutoModelForSequenceClassification, PreTrainedModel

from groundedbert.export.modeling_groundedbert import GroundedBertConfig, GroundedBertForSequenceClassification
from groundedbert.modeling.model import GroundedBERTModel


def as_transformers_model(model: GroundedBERTModel) -> PreTrainedModel:
    """A model whose logits are those of the frozen `model`, divided by its temperature.

    The head is linear, so it splits into a part that reads the text, which fits transformers' own classifier, and a
    part that reads the visual embedding. Only the second part needs code of ours.
    """
    names = dict(enumerate(model.config.labels))
    labels = {"id2label": names, "label2id": {name: index for index, name in names.items()}}
    labels |= {"problem_type": "single_label_classification"}
    head, width = model.require_head(), model.pooler.out_features
    weight, bias = head.weight / model.config.temperature, head.bias / model.config.temperature

    config = deepcopy(model.encoder.transformer.config)
    config.update(labels)
    textual = AutoModelForSequenceClassification.from_config(config)
    weights = model.encoder.transformer.state_dict() | model.pooler.state_dict(prefix=f"{model.encoder.family.pooler}.")
    weights |= {f"{model.encoder.family.head}.weight": weight[:, :width], f"{model.encoder.family.head}.bias": bias}
    prefix = f"{textual.base_model_prefix}."
    textual.load_state_dict({name: weights[name.removeprefix(prefix)] for name in textual.state_dict()})
    if model.grounding is None:
        return textual.eval()

    network, sizes = model.grounding.text, model.grounding.config
    grounded = GroundedBertForSequenceClassification(
        GroundedBertConfig(
            textual=config.to_dict(),
            visual_sizes=[len(network.mean), *sizes.hidden_sizes, sizes.dim],
            visual_layers=sizes.layers,
            **labels,
        )
    )
    grounded.load_state_dict(
        textual.state_dict(prefix="textual.") | network.state_dict() | {"visual_head.weight": weight[:, width:]}
    )
    grounded.config.register_for_auto_class()
    grounded.register_for_auto_class("AutoModelForSequenceClassification")
    return grounded.eval()
