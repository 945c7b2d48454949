"""Finding a pretrained model's files: in a folder, in the Hugging Face cache, or on the hub."""

import os
from pathlib import Path

from huggingface_hub import HfApi, snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError

from groundedbert.config import HubModel
from groundedbert.errors import CheckpointError

_SMALL_FILES = ["*.json", "*.txt", "*.model"]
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
        snapshot = snapshot_download(name, revision=revision or None, allow_patterns="config.json")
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
            snapshot_download(model.id, revision=model.revision, allow_patterns="config.json", local_files_only=True)
        )
    except LocalEntryNotFoundError:
        return None
    has_weights = any(any(folder.glob(pattern)) for patterns in _WEIGHT_FILES for pattern in patterns)
    return folder if has_weights else None


def _download(model: HubModel) -> Path:
    files = [Path(name) for name in HfApi().list_repo_files(model.id, revision=model.revision) if "/" not in name]
    # Weights come last, so that their presence in the cache means that the rest is there too.
    folder = snapshot_download(model.id, revision=model.revision, allow_patterns=_SMALL_FILES, ignore_patterns="*/*")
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
