"""A model's weights, to and from a checkpoint folder."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import torch
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from groundedbert import hub
from groundedbert.card import describe
from groundedbert.config import ADAPTER_FOLDER, ENCODER_FOLDER, WEIGHTS_FILE, CheckpointConfig
from groundedbert.errors import CheckpointError
from groundedbert.modeling.pretrained import Pretrained, load_pretrained, quiet_transformers
from groundedbert.paths import new_folder

if TYPE_CHECKING:
    from groundedbert.modeling.model import GroundedBERT

_ADAPTER_WEIGHTS = "adapter_model.safetensors"


def load_encoder(folder: Path, config: CheckpointConfig, override: str | Path | None = None) -> Pretrained:
    if override is not None:
        return load_pretrained(Path(override))
    return load_pretrained(hub.fetch(config.encoder) if config.encoder else folder / ENCODER_FOLDER)


def load_weights(model: GroundedBERT, folder: Path) -> None:
    model.load_state_dict(read_weights(folder / WEIGHTS_FILE, like=_own_weights(model)), strict=False)
    if model.config.adapter:
        try:
            adapted = get_peft_model(model.encoder.transformer, _read_adapter_config(folder / ADAPTER_FOLDER))
        except (OSError, ValueError, TypeError) as error:
            raise CheckpointError(f"Cannot load the adapter: {error}") from error
        weights = read_weights(folder / ADAPTER_FOLDER / _ADAPTER_WEIGHTS, like=_adapter_weights(adapted))
        set_peft_model_state_dict(adapted, weights)
        model.encoder.transformer = adapted


def load_grounding(model: GroundedBERT, folder: Path) -> None:
    like = model.grounding.state_dict(prefix="grounding.")
    model.load_state_dict(read_weights(folder / WEIGHTS_FILE, like), strict=False)


def read_weights(file: Path, like: dict[str, Tensor]) -> dict[str, Tensor]:
    """The file's tensors with the names and shapes of `like`. A weight is never left at its random start."""
    try:
        stored = load_file(file)
    except (OSError, SafetensorError) as error:
        raise CheckpointError(f"{file.name} is missing or cut short ({error}). Copy it again.") from error
    for name, expected in like.items():
        if name not in stored:
            raise CheckpointError(f"{file.name} lacks the weight {name}. Save the checkpoint again, whole.")
        if stored[name].shape != expected.shape:
            raise CheckpointError(
                f"{name} has the shape {list(stored[name].shape)}, but the config asks for {list(expected.shape)}."
            )
    return {name: stored[name] for name in like}


def require_unused(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise CheckpointError(f"{folder} already exists. Choose another folder, or remove it first.")


def save(model: GroundedBERT, target: Path, dtype: torch.dtype) -> None:
    require_unused(target)
    transformer, config = model.encoder.transformer, model.config
    if config.adapter and not isinstance(transformer, PeftModel):
        raise CheckpointError("A frozen model cannot be saved, because its adapter is merged. Save it before freezing.")
    with new_folder(target) as folder:
        _write_weights(_own_weights(model), folder / WEIGHTS_FILE, dtype)
        if config.adapter:
            adapter_config = transformer.peft_config["default"]
            # PEFT would record the path of this machine's cache.
            adapter_config.base_model_name_or_path = config.encoder.id if config.encoder else None
            adapter_config.save_pretrained(folder / ADAPTER_FOLDER)
            _write_weights(_adapter_weights(transformer), folder / ADAPTER_FOLDER / _ADAPTER_WEIGHTS, dtype)
        if config.encoder is None:
            base = transformer.get_base_model() if config.adapter else transformer
            unadapted = {k.replace(".base_layer", ""): v for k, v in base.state_dict().items() if "lora_" not in k}
            with quiet_transformers():
                base.save_pretrained(folder / ENCODER_FOLDER, state_dict=unadapted)
            model.source_tokenizer.save_pretrained(folder / ENCODER_FOLDER)
        describe(folder, config)


def _read_adapter_config(folder: Path) -> LoraConfig:
    if not (folder / "adapter_config.json").is_file():  # PEFT would look for it on the hub.
        raise FileNotFoundError("adapter/adapter_config.json is missing")
    config = LoraConfig.from_pretrained(str(folder))
    config.base_model_name_or_path = None
    return config


def _own_weights(model: GroundedBERT) -> dict[str, Tensor]:
    # Until there is a head, the pooler is the encoder's own or random.
    skipped = "encoder." if model.head else ("encoder.", "pooler.")
    return {name: weight for name, weight in model.state_dict().items() if not name.startswith(skipped)}


def _adapter_weights(adapted: PeftModel) -> dict[str, Tensor]:
    return get_peft_model_state_dict(adapted, save_embedding_layers=False)


def _write_weights(weights: dict[str, Tensor], file: Path, dtype: torch.dtype) -> None:
    save_file({name: weight.to("cpu", dtype).contiguous() for name, weight in weights.items()}, file)
