"""A model's weights, to and from a checkpoint folder."""

from pathlib import Path
from typing import Protocol

import torch
from peft import PeftModel
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase

from groundedbert.checkpoints import hub
from groundedbert.checkpoints.card import describe
from groundedbert.checkpoints.config import ADAPTER_FOLDER, ENCODER_FOLDER, WEIGHTS_FILE, CheckpointConfig
from groundedbert.errors import CheckpointError
from groundedbert.modeling import weight_files
from groundedbert.modeling.adapters import adapter_weights, attach_adapter
from groundedbert.modeling.encoder import Encoder
from groundedbert.modeling.pretrained import Pretrained, load_pretrained, quiet_transformers
from groundedbert.paths import new_folder


class Stored(Protocol):
    """What this module needs of `GroundedBERTModel`, which imports it."""

    config: CheckpointConfig
    encoder: Encoder
    head: nn.Linear | None
    source_tokenizer: PreTrainedTokenizerBase

    def state_dict(self) -> dict[str, Tensor]: ...

    def load_state_dict(self, state_dict: dict[str, Tensor], strict: bool) -> object: ...


def load_encoder(folder: Path, config: CheckpointConfig, override: str | Path | None = None) -> Pretrained:
    if override is not None:
        return load_pretrained(Path(override))
    return load_pretrained(hub.fetch(config.encoder) if config.encoder else folder / ENCODER_FOLDER)


def load_weights(model: Stored, folder: Path) -> None:
    _load(model, folder, like=_own_weights(model))
    if model.config.adapter:
        weights = weight_files.read_folder(folder / ADAPTER_FOLDER, weight_files.ADAPTER_FILES)
        model.encoder.transformer = attach_adapter(model.encoder.transformer, folder / ADAPTER_FOLDER, weights)


def load_grounding(model: Stored, folder: Path) -> None:
    _load(model, folder, like={name: weight for name, weight in _own_weights(model).items() if "grounding." in name})


def _load(model: Stored, folder: Path, like: dict[str, Tensor]) -> None:
    model.load_state_dict(weight_files.require(weight_files.read_folder(folder, (WEIGHTS_FILE,)), like), strict=False)


def require_unused(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise CheckpointError(f"{folder} already exists. Choose another folder, or remove it first.")


def save(model: Stored, target: Path, dtype: torch.dtype) -> None:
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
            _write_weights(adapter_weights(transformer), folder / ADAPTER_FOLDER / weight_files.ADAPTER_FILES[0], dtype)
        if config.encoder is None:
            base = transformer.get_base_model() if config.adapter else transformer
            unadapted = {k.replace(".base_layer", ""): v for k, v in base.state_dict().items() if "lora_" not in k}
            with quiet_transformers():
                base.save_pretrained(folder / ENCODER_FOLDER, state_dict=unadapted)
            model.source_tokenizer.save_pretrained(folder / ENCODER_FOLDER)
        describe(folder, config)


def _own_weights(model: Stored) -> dict[str, Tensor]:
    """The weights outside the encoder. Until there is a head, the pooler is untrained and is not stored."""
    skipped = "encoder." if model.head else ("encoder.", "pooler.")
    return {name: weight for name, weight in model.state_dict().items() if not name.startswith(skipped)}


def _write_weights(weights: dict[str, Tensor], file: Path, dtype: torch.dtype) -> None:
    save_file({name: weight.to("cpu", dtype).contiguous() for name, weight in weights.items()}, file)
