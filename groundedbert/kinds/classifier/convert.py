"""Reading any accepted kind of model as a GroundedBERT."""

from dataclasses import dataclass, replace
from pathlib import Path

from torch import nn

from groundedbert.checkpoints import hub
from groundedbert.checkpoints.config import (
    ADAPTER_CONFIG_FILE,
    CONFIG_FILE,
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
from groundedbert.tasks.task import Task

_PEFT_PREFIX = "base_model.model."


@dataclass(frozen=True)
class Candidate:
    model: GroundedBERTModel
    names: tuple[str, ...]
    """What the upload calls its outputs. Until they are checked, the model's own labels mean nothing."""
    kind: str


def read_candidate(folder: Path, origin: HubModel | None, task: Task) -> Candidate:
    if (folder / ADAPTER_CONFIG_FILE).is_file():
        return _classifier(_merge_adapter(folder), None, task, "PEFT adapter")
    if "format_version" not in read_json_object(folder / CONFIG_FILE):
        return _classifier(load_pretrained(folder), origin, task, "transformers classifier")
    config = CheckpointConfig.read(folder)
    if config.require_task() is not task:
        raise CheckpointError(f"The checkpoint answers {config.task}, not {task.name}. Add it for {config.task}.")
    with explained("the checkpoint"):
        return Candidate(GroundedBERTModel.from_pretrained(folder), config.labels, "GroundedBERT checkpoint")


def _classifier(pretrained: Pretrained, origin: HubModel | None, task: Task, kind: str) -> Candidate:
    if pretrained.head is None or pretrained.pooler is None:
        part = "classification head" if pretrained.head is None else "pooler, the first layer of its head"
        raise CheckpointError(
            f"The model has no {part}. Fine-tune it, and save the whole sequence classifier "
            "(for an adapter, with its head and pooler in modules_to_save)."
        )
    if pretrained.head.out_features != len(task.labels):
        raise CheckpointError(
            f"The model has {pretrained.head.out_features} classes, but {task.name} has {len(task.labels)} "
            f"({', '.join(task.label_names)}). Choose the task that it was trained for."
        )
    model = GroundedBERTModel(CheckpointConfig(task=task.name, labels=task.label_names, encoder=origin), pretrained)
    model.head = pretrained.head
    return Candidate(model.eval(), pretrained.labels if len(pretrained.labels) == len(task.labels) else (), kind)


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
        owner.add_module(family.pooler.removesuffix(".dense"), nn.ModuleDict({"dense": pooler}))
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
