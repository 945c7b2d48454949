"""The Hugging Face cache: what it holds of a model, and how to take a download back out of it.

A model's folder there has `blobs/` with the files' contents, `snapshots/COMMIT/` with links to those under the files'
names, and `refs/NAME` with the commit of each branch or tag. Other programs use the same cache.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from huggingface_hub import DeleteCacheStrategy, constants
from huggingface_hub.errors import HFValidationError
from huggingface_hub.file_download import REGEX_COMMIT_HASH, repo_folder_name
from pydantic import ValidationError

from groundedbert.checkpoints.config import ADAPTER_CONFIG_FILE, CONFIG_FILE, HubModel, Record, read_json_object
from groundedbert.errors import CheckpointError

CONFIGS = (CONFIG_FILE, ADAPTER_CONFIG_FILE)
WEIGHT_FORMATS = (["model*.safetensors", "adapter_model.safetensors"], ["pytorch_model*.bin", "adapter_model.bin"])
"""The files of each format, the preferred one first."""

_IMAGE_SETTINGS = "preprocessor_config.json"
_INPUT_READERS = (["tokenizer.json"], ["vocab.txt"], ["vocab.json", "merges.txt"], ["spm.model"], [_IMAGE_SETTINGS])
_SHARD = re.compile(r"(.+)-\d+-of-(\d+)(\.\w+)")

_journal: ContextVar[Path | None] = ContextVar("journal", default=None)


def is_commit(revision: str) -> bool:
    return bool(REGEX_COMMIT_HASH.fullmatch(revision))


def snapshot(model: HubModel) -> Path:
    return _folder(model.id) / "snapshots" / model.revision


def find(name: str, revision: str) -> HubModel | None:
    """The cached commit for a branch, a tag or a commit."""
    commit = revision if is_commit(revision) else _refs(_folder(name)).get(revision, "")
    model = HubModel(id=name, revision=commit) if is_commit(commit) else None
    return model if model and snapshot(model).is_dir() else None


def name_commit(model: HubModel, revision: str) -> None:
    """Records what a branch or a tag stands for, for when the hub is out of reach."""
    refs = _folder(model.id) / "refs"
    if revision != model.revision and (refs / revision).resolve().is_relative_to(refs.resolve()):
        with suppress(OSError):  # The cache may be read-only.
            (refs / revision).parent.mkdir(parents=True, exist_ok=True)
            (refs / revision).write_text(model.revision, encoding="utf-8")


def can_be_loaded(folder: Path) -> bool:
    """Whether a snapshot has a config, all its weights, and a tokenizer or image processor if it needs its own."""
    names = {file.name for file in folder.glob("*") if file.is_file()}
    if names.isdisjoint(CONFIGS) or not any(_has_weights(names, patterns) for patterns in WEIGHT_FORMATS):
        return False
    if any(map(names.issuperset, _INPUT_READERS)) or ADAPTER_CONFIG_FILE in names:
        return True
    return "format_version" in read_json_object(folder / CONFIG_FILE)


def is_complete(folder: Path) -> bool:
    """Whether a snapshot can be loaded, and also has its tokenizer's or image processor's settings.

    A tokenizer loads without them, but may then split text differently. Only the hub can tell whether they exist.
    """
    return can_be_loaded(folder) and any((folder / n).is_file() for n in ("tokenizer_config.json", _IMAGE_SETTINGS))


def _has_weights(names: set[str], patterns: list[str]) -> bool:
    weights = [name for name in names if any(map(Path(name).match, patterns))]
    shards = [match for name in weights if (match := _SHARD.fullmatch(name))]
    if not shards:
        return bool(weights)
    stem, count, suffix = shards[0].groups()
    return len(shards) >= int(count) and f"{stem}{suffix}.index.json" in names


class _Before(Record):
    """What a model's folder held before something was downloaded into it."""

    model: HubModel
    folder: Path
    paths: frozenset[Path]
    refs: dict[str, str]


@contextmanager
def journaled(journal: Path) -> Iterator[None]:
    """Keeps in a file what `take_back` needs to undo the block's downloads, even if this process is killed."""
    token = _journal.set(journal)
    try:
        yield
    finally:
        _journal.reset(token)


def note_before_change(model: HubModel) -> None:
    """Inside `journaled`, records what the cache holds of a model before anything is downloaded for it."""
    if journal := _journal.get():
        folder = _folder(model.id)
        before = _Before(model=model, folder=folder, paths=_contents(folder), refs=_refs(folder))
        with journal.open("a", encoding="utf-8") as file:
            print(before.model_dump_json(), file=file)


def take_back(journal: Path, keep: Collection[HubModel]) -> None:
    """Removes what was downloaded under `journal`, except for the models in `keep`."""
    for line in reversed(journal.read_bytes().splitlines()):
        with suppress(ValidationError):  # If a kill cut the line short, its download never began.
            before = _Before.model_validate_json(line)
            if before.model not in keep:
                _restore(before)


def _restore(before: _Before) -> None:
    """Undoes one download. The model's other commits stay, because another program may have fetched them meanwhile."""
    folder, commit = before.folder, before.model.revision
    for name, named in _refs(folder).items():
        if named == commit and name not in before.refs:
            (folder / "refs" / name).unlink()
        elif named == commit != before.refs[name]:
            (folder / "refs" / name).write_text(before.refs[name], encoding="utf-8")
    new = _contents(folder) - before.paths
    links = {path for path in new if path.is_relative_to(folder / "snapshots" / commit) and not path.is_dir()}
    linked = {path.resolve() for path in _contents(folder / "snapshots") - links}
    blobs = {path for path in new if path.parent == folder / "blobs" and path.resolve() not in linked}
    nothing: frozenset[Path] = frozenset()
    # A large blob can itself be a link into a store that all models share, which the client knows how to tidy.
    DeleteCacheStrategy(0, frozenset(blobs), nothing, nothing, nothing, frozenset(links), folder.parent).execute()
    for path in sorted(filter(Path.is_dir, new), reverse=True):
        with suppress(OSError):  # It is not empty.
            path.rmdir()


def _folder(name: str) -> Path:
    try:
        return Path(constants.HF_HUB_CACHE).resolve() / repo_folder_name(repo_id=name, repo_type="model")
    except HFValidationError as error:
        raise CheckpointError(f"{name} cannot be a hub id. {error}") from error


def _contents(folder: Path) -> frozenset[Path]:
    return frozenset([folder, *folder.rglob("*")] if folder.exists() else [])


def _refs(folder: Path) -> dict[str, str]:
    files = filter(Path.is_file, (folder / "refs").rglob("*"))
    return {file.relative_to(folder / "refs").as_posix(): file.read_bytes().decode(errors="replace") for file in files}
