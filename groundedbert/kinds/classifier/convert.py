"""Reading an uploaded classifier as a GroundedBERT, whether it is ours, transformers' or a PEFT adapter."""

from dataclasses import dataclass, replace
from pathlib import Path

from torch import nn

from groundedbert.checkpoints import hub
from groundedbert.checkpoints.config import (
    ADAPTER_CONFIG_FILE,
    HUB_ID,
    CheckpointConfig,
    HubModel,
    read_json_object,
)
from groundedbert.errors import CheckpointError
from groundedbert.modeling import weight_files
from groundedbert.modeling.adapters import attach_adapter
from groundedbert.modeling.families import FAMILIES
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.pretrained import Pretrained, explained, linear_from, load_pretrained
from groundedbert.modeling.settings_files import has_tokenizer, load_label_names, load_tokenizer

_PEFT_PREFIX = "base_model.model."


@dataclass(frozen=True)
class Candidate:
    model: GroundedBERTModel
    names: tuple[str, ...]
    """What the upload calls each of its outputs."""
    kind: str
    """What was uploaded, in words."""


def read_candidate(folder: Path, origin: HubModel | None) -> Candidate:
    if config := CheckpointConfig.read_if_ours(folder):
        config.require_labels()
        with explained("the checkpoint"):
            return Candidate(GroundedBERTModel.from_pretrained(folder), config.labels, "GroundedBERT checkpoint")
    if (folder / ADAPTER_CONFIG_FILE).is_file():
        pretrained, origin, kind = _merge_adapter(folder), None, "PEFT adapter"
    else:
        pretrained, kind = load_pretrained(folder), "transformers classifier"
    if pretrained.head is None or pretrained.pooler is None:
        part = "classification head" if pretrained.head is None else "pooler, the first layer of its head"
        raise CheckpointError(
            f"The model has no {part}. Fine-tune it, and save the whole sequence classifier "
            "(for an adapter, with its head and pooler in modules_to_save)."
        )
    outputs = pretrained.head.out_features
    if outputs == 1:
        raise CheckpointError("The model has one output, as a regression model has. A classifier needs two or more.")
    model = GroundedBERTModel(CheckpointConfig(encoder=origin), pretrained)
    model.head = pretrained.head
    placeholders = tuple(f"LABEL_{index}" for index in range(outputs))
    return Candidate(model.eval(), pretrained.labels if len(pretrained.labels) == outputs else placeholders, kind)


def _merge_adapter(folder: Path) -> Pretrained:
    base = load_pretrained(_adapter_base(folder))
    transformer, config = base.transformer, base.transformer.config
    family, prefix = FAMILIES[config.model_type], transformer.base_model_prefix
    stored = weight_files.read_folder(folder, weight_files.ADAPTER_FILES)

    # Whole layers and trained biases that are saved beside the adapter replace the base model's.
    whole = {k.removeprefix(_PEFT_PREFIX).removeprefix(f"{prefix}."): v for k, v in stored.items() if "lora_" not in k}
    whole = {name.replace(".base_layer", ""): weight for name, weight in whole.items()}
    pooler = linear_from(whole, family.pooler, config.hidden_size) or base.pooler
    head = linear_from(whole, family.head, config.hidden_size)
    with explained("the adapter"):
        transformer.load_state_dict(whole, strict=False)
        for name, layer in ((family.pooler, base.pooler), (family.head, base.head)):
            if layer and f"{name}.bias" in whole and f"{name}.weight" not in whole:
                layer.load_state_dict({"bias": whole[f"{name}.bias"]}, strict=False)

    # The adapter's names are those of transformers' classifier, so it is attached to a module of that shape.
    classifier = nn.ModuleDict({prefix: transformer})
    owner = transformer if config.model_type == "bert" else classifier
    lora = {name: weight for name, weight in stored.items() if "lora_" in name}
    if pooler and any(f".{family.pooler}.lora_" in name for name in lora):
        outer, _, inner = family.pooler.partition(".")
        owner.add_module(outer, nn.ModuleDict({inner: pooler}) if inner else pooler)
    attach_adapter(classifier, folder, lora, bias="none").merge_and_unload()  # The biases are already in place.
    transformer.pooler = None

    with explained("the tokenizer"):
        tokenizer = load_tokenizer(folder, config) if has_tokenizer(folder) else base.tokenizer
    labels = load_label_names(folder) or (() if head else base.labels)
    return replace(base, tokenizer=tokenizer, pooler=pooler, head=head or base.head, labels=labels)


def _adapter_base(folder: Path) -> Path:
    if weight_files.find_weights(folder, weight_files.MODEL_FILES):
        return folder
    settings = read_json_object(folder / ADAPTER_CONFIG_FILE)
    name = settings.get("base_model_name_or_path")
    if not isinstance(name, str) or not HUB_ID.fullmatch(name):
        raise CheckpointError(
            f"base_model_name_or_path in {ADAPTER_CONFIG_FILE} must be a hub id, not a path on the server. "
            "Correct it, or put the base model's files beside the adapter."
        )
    return hub.fetch(hub.pin(f"{name}@{settings.get('revision') or ''}"))
