"""Reading the weight files that transformers and PEFT write, without running anything in them."""

import pickle
import re
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from groundedbert.checkpoints.config import read_json_object
from groundedbert.errors import CheckpointError, PickledModelError

MODEL_FILES = ("model.safetensors", "pytorch_model.bin")
ADAPTER_FILES = ("adapter_model.safetensors", "adapter_model.bin")

_RENAMES = {
    r"^((module|_orig_mod)\.)+": "",  # Left by DataParallel and torch.compile.
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
}
_BUFFERS = ("position_ids", "token_type_ids")


def find_weights(folder: Path, names: tuple[str, ...]) -> list[Path]:
    """The first of `names` that the folder has, or its shards."""
    for name in names:
        if (folder / name).is_file():
            return [folder / name]
        if (index := folder / f"{name}.index.json").is_file():
            shards = read_json_object(index).get("weight_map")
            if not isinstance(shards, dict):
                raise CheckpointError(f"{index.name} has no weight_map. Save the model again.")
            if outside := [shard for shard in map(str, shards.values()) if Path(shard).name != shard]:
                raise CheckpointError(f"{index.name} points at {outside[0]}, outside its folder. Save the model again.")
            return [folder / shard for shard in sorted(set(map(str, shards.values())))]
    return []


def read_folder(folder: Path, names: tuple[str, ...]) -> dict[str, Tensor]:
    """Every tensor in the folder's weight files, with the names of older releases brought up to date."""
    files = find_weights(folder, names)
    if not files:
        raise CheckpointError(f"The weights are missing: there is no {' or '.join(names)}. Use save_pretrained().")
    weights = {}
    for file in files:
        for name, tensor in read_file(file).items():
            for pattern, replacement in _RENAMES.items():
                name = re.sub(pattern, replacement, name)
            if not name.endswith(_BUFFERS):
                weights[name] = tensor
    return weights


def read_file(file: Path) -> dict[str, Tensor]:
    if not file.is_file():
        raise CheckpointError(f"{file.name} is missing. Include every file that save_pretrained() wrote.")
    try:
        content = load_file(file) if file.suffix == ".safetensors" else torch.load(file, "cpu", weights_only=True)
    except Exception as error:  # A damaged file fails in many ways.
        if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
            raise PickledModelError(file.name) from error
        raise CheckpointError(
            f"{file.name} is truncated or damaged. Copy it again, with Git LFS if it is in Git."
        ) from error
    if not isinstance(content, dict) or not all(isinstance(value, Tensor) for value in content.values()):
        raise CheckpointError(f"{file.name} holds more than weights. Save the model with save_pretrained().")
    return content


def require(weights: dict[str, Tensor], like: dict[str, Tensor]) -> dict[str, Tensor]:
    """The tensors with the names and shapes of `like`, so that no weight is left at its random start."""
    if missing := [name for name in like if name not in weights]:
        raise CheckpointError(
            f"Weights are missing ({len(missing)}), such as {missing[0]}. Save the whole model again."
        )
    for name, expected in like.items():
        if weights[name].shape != expected.shape:
            raise CheckpointError(
                f"{name} has the shape {list(weights[name].shape)}, but the config asks for {list(expected.shape)}. "
                "Use the config that was saved with these weights."
            )
        if not weights[name].is_floating_point():
            raise CheckpointError(f"{name} is quantised. Save the model in floating point.")
    return {name: weights[name] for name in like}


def require_finite(model: nn.Module) -> None:
    for name, weight in model.state_dict().items():
        if not weight.isfinite().all():
            name = name.removeprefix("encoder.transformer.")
            raise CheckpointError(f"{name} holds NaN or infinity. Use a checkpoint from before training diverged.")
