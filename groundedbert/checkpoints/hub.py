"""Finding a pretrained model's files: in a folder, in the Hugging Face cache, or on the hub."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from huggingface_hub import HfApi, constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError, RevisionNotFoundError

from groundedbert.checkpoints import hub_cache
from groundedbert.checkpoints.config import ADAPTER_FOLDER, CONFIG_FILE, ENCODER_FOLDER, HUB_ID, HubModel
from groundedbert.checkpoints.hub_failures import UNKNOWN_COMMIT, cannot_fetch
from groundedbert.errors import CheckpointError

# huggingface_hub waits for ever for an answer from the hub's API, unless it is given a time limit.
_ANSWER_SECONDS = 20


def locate(source: str) -> tuple[HubModel | None, Path]:
    """The files of a folder or a hub id (`id` or `id@revision`), and for an id the commit that they come from."""
    if Path(source).is_dir():
        return None, Path(source)
    model = pin(source)
    return model, fetch(model)


def pin(source: str) -> HubModel:
    """The commit that `id` or `id@revision` stands for now, or when it was last cached if the hub cannot say."""
    name, _, revision = source.partition("@")
    revision = revision or constants.DEFAULT_REVISION
    if not HUB_ID.fullmatch(name):
        raise CheckpointError(f"{name} is neither a folder nor a hub id, such as google-bert/bert-base-uncased.")
    is_commit = hub_cache.is_commit(revision)
    if _own_copy(name):
        return HubModel(id=name, revision=revision if is_commit else UNKNOWN_COMMIT)
    cached = hub_cache.find(name, revision)
    if cached and is_commit:
        return cached
    try:
        model, files = _look_up(name, revision)
        _download(model, [file for file in files if file in hub_cache.CONFIGS])
    except Exception as error:  # The hub's client raises its own, its HTTP library's and the system's errors.
        if cached and not isinstance(error, RevisionNotFoundError):
            return cached
        raise cannot_fetch(name, revision, error) from error
    hub_cache.name_commit(model, revision)
    return model


def fetch(model: HubModel) -> Path:
    """The folder with the model's config, tokenizer and weights. The network is used only if some are missing."""
    if own_copy := _own_copy(model.id):
        return own_copy
    folder = hub_cache.snapshot(model)
    if not hub_cache.is_complete(folder):
        try:
            _download(model, _needed(_look_up(model.id, model.revision)[1]))
        except Exception as error:
            if not hub_cache.can_be_loaded(folder):
                raise cannot_fetch(model.id, model.revision, error) from error
    return folder


def _own_copy(name: str) -> Path | None:
    """The model's folder under GROUNDEDBERT_ENCODERS, if the operator has put one there."""
    root = os.environ.get("GROUNDEDBERT_ENCODERS")
    return Path(root, name) if root and Path(root, name).is_dir() else None


def _look_up(name: str, revision: str) -> tuple[HubModel, list[str]]:
    """The revision's commit, and the names of its files."""
    info = HfApi().model_info(name, revision=revision, timeout=_ANSWER_SECONDS)
    files = [file.rfilename for file in info.siblings or ()]
    if not any(config in files for config in hub_cache.CONFIGS):
        raise CheckpointError(f"It has no {CONFIG_FILE}, so it is not a model that transformers can read.")
    return HubModel(id=name, revision=info.sha or ""), files


def _needed(names: list[str]) -> list[str]:
    """The files to download. The weights come last, so that a download that is cut short never looks complete."""
    files = [Path(name) for name in names if "/" not in name]
    needed = [file.name for file in files if file.suffix in (".json", ".txt", ".model")]
    needed += [name for name in names if name.startswith((f"{ADAPTER_FOLDER}/", f"{ENCODER_FOLDER}/"))]
    for patterns in hub_cache.WEIGHT_FORMATS:
        if weights := [file.name for file in files if any(map(file.match, patterns))]:
            return needed + weights
    return needed


def _download(model: HubModel, names: Iterable[str]) -> None:
    hub_cache.note_before_change(model)
    for name in names:
        if not (hub_cache.snapshot(model) / name).exists():
            # Fail early if the hub does not answer: the download itself would keep trying for six minutes.
            # An error status is ignored here, because the download reports it better.
            with suppress(HfHubHTTPError):
                url = hf_hub_url(model.id, name, revision=model.revision)
                get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
            hf_hub_download(model.id, name, revision=model.revision)
