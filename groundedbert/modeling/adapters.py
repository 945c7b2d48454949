"""LoRA adapters in PEFT's format."""

from dataclasses import fields
from pathlib import Path

from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from torch import Tensor, nn

from groundedbert.checkpoints.config import ADAPTER_CONFIG_FILE, read_json_object
from groundedbert.errors import CheckpointError
from groundedbert.modeling import weight_files
from groundedbert.modeling.pretrained import explained

# These settings of an adapter are ignored, because they could import modules, read files or rebuild the base model.
_IGNORED = {"auto_mapping", "base_model_name_or_path", "megatron_config", "megatron_core", "runtime_config"}
_IGNORED |= {"task_type", "modules_to_save", "loftq_config", "eva_config", "corda_config", "layer_replication"}


def attach_adapter(model: nn.Module, folder: Path, weights: dict[str, Tensor], **overrides: object) -> PeftModel:
    """Wraps `model` in the folder's adapter. `overrides` replace settings of the adapter's config."""
    settings = read_json_object(folder / ADAPTER_CONFIG_FILE) | overrides
    start = settings.pop("init_lora_weights", True)
    if settings.get("peft_type") != "LORA" or start not in (True, False, "gaussian", "eva", "orthogonal"):
        raise CheckpointError("Only plain LoRA adapters are read. Save the model after merge_and_unload().")
    with explained("the adapter"):
        known = {field.name for field in fields(LoraConfig) if field.init} - _IGNORED
        adapted = get_peft_model(model, LoraConfig(**{key: settings[key] for key in known & settings.keys()}))
        expected = adapter_weights(adapted)
        if unused := [name for name in weights if name not in expected]:
            raise CheckpointError(f"The adapter has no place for {unused[0]}. Save the model after merge_and_unload().")
        set_peft_model_state_dict(adapted, weight_files.require(weights, expected))
    return adapted


def adapter_weights(adapted: PeftModel) -> dict[str, Tensor]:
    return get_peft_model_state_dict(adapted, save_embedding_layers=False)
