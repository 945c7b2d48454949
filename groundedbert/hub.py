"""Finding a pretrained model's files: in a folder, in the Hugging Face cache, or on the hub."""

import os
import re
from pathlib import Path

from huggingface_hub import HfApi, snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError

from groundedbert.config import ADAPTER_FOLDER, ENCODER_FOLDER, HubModel
from groundedbert.errors import CheckpointError

_CONFIGS = ["config.json", "adapter_config.json"]
_WEIGHT_FILES = (["model*.safetensors", "adapter_model.safetensors"], ["pytorch_model*.bin", "adapter_model.bin"])


def locate(source: str) -> tuple[HubModel | None, Path]:
    """The files of a folder or a hub id (`id` or `id@revision`), and for an id the commit that they come from."""
    if Path(source).is_dir():
        return None, Path(source)
    model = pin(source)
    return model, fetch(model)


def pin(source: str) -> HubModel:
    name, _, revision = source.partition("@")
    try:
        # Unlike a call to the hub's API, this also answers from the cache when the hub is out of reach.
        snapshot = snapshot_download(name, revision=revision or None, allow_patterns=_CONFIGS)
        return HubModel(id=name, revision=Path(snapshot).name)
    except Exception as error:
        raise _unreachable(name, error) from error


def fetch(model: HubModel) -> Path:
    """The folder with the model's config, tokenizer and weights. The network is used only if they are missing."""
    offline = os.environ.get("GROUNDEDBERT_ENCODERS")
    if offline and (Path(offline) / model.id).is_dir():
        return Path(offline) / model.id
    try:
        return _cached(model) or _download(model)
    except Exception as error:  # The hub's client raises its own, its HTTP library's and the system's errors.
        raise _unreachable(model.id, error) from error


def _cached(model: HubModel) -> Path | None:
    try:
        folder = Path(
            snapshot_download(model.id, revision=model.revision, allow_patterns=_CONFIGS, local_files_only=True)
        )
    except LocalEntryNotFoundError:
        return None
    weights = [file.name for patterns in _WEIGHT_FILES for pattern in patterns for file in folder.glob(pattern)]
    shards = [int(match[1]) for name in weights if (match := re.search(r"-of-(\d+)\.", name))]
    return folder if weights and len(shards) >= max(shards, default=0) else None


def _download(model: HubModel) -> Path:
    names = HfApi().list_repo_files(model.id, revision=model.revision)
    files = [Path(name) for name in names if "/" not in name]
    first = [file.name for file in files if file.suffix in (".json", ".txt", ".model")]
    first += [name for name in names if name.startswith((f"{ADAPTER_FOLDER}/", f"{ENCODER_FOLDER}/"))]
    # Weights come last, so that their presence in the cache means that the rest is there too.
    folder = snapshot_download(model.id, revision=model.revision, allow_patterns=first)
    for patterns in _WEIGHT_FILES:
        if weights := [file.name for file in files if any(map(file.match, patterns))]:
            snapshot_download(model.id, revision=model.revision, allow_patterns=weights)
            break
    return Path(folder)


def _unreachable(name: str, error: Exception) -> CheckpointError:
    cause = str(error).strip().partition("\n")[0] or type(error).__name__
    return CheckpointError(
        f"Cannot fetch {name} from the Hugging Face hub ({cause}). Check the name and the connection. To work "
        f"offline, put the model's files in FOLDER/{name} and set GROUNDEDBERT_ENCODERS=FOLDER."
    )
