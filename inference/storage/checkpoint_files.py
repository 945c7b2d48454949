"""Checkpoints' files and graphs on this machine and in the storage, kept whole or not at all."""

import logging
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

from groundedbert.checkpoints.config import CONFIG_FILE, CheckpointConfig, HubModel
from groundedbert.engines.graphs import CHECKSUM_FILE, forget_graphs, graph_folder
from groundedbert.engines.loading import choose_backend
from groundedbert.engines.network import Network
from groundedbert.errors import CheckpointError
from groundedbert.kinds.kind import Kind
from groundedbert.kinds.table import kind_of
from inference.models import Checkpoint
from inference.storage import shared_files
from inference.storage.faults import StorageError
from inference.storage.locks import exclusive

logger = logging.getLogger(__name__)

STORED_NAME = re.compile(r"[0-9a-f]{32}")


class Stage:
    """The folders and files of one upload's check, which holds `lock` for as long as it runs."""

    def __init__(self, name: str) -> None:
        self.scratch, self.target = _staging_folder() / name, settings.CHECKPOINTS_DIR / name
        self.lock = FileLock(self.scratch.with_suffix(".lock"), timeout=0)
        self.downloads = self.scratch.with_suffix(".downloads")
        """The file that lists what the check adds to the Hugging Face cache."""

    def clear(self) -> None:
        if not Checkpoint.objects.filter(stored_as=self.target.name).exists():
            delete_checkpoint(self.target)
            if self.downloads.exists():
                from groundedbert.checkpoints import hub_cache  # The web process has no other use for the hub's client.

                hub_cache.take_back(self.downloads, keep=_hub_models_in_use())
        self.downloads.unlink(missing_ok=True)
        shutil.rmtree(self.scratch, ignore_errors=True)
        Path(self.lock.lock_file).unlink(missing_ok=True)


def key_of(folder: Path) -> str:
    return f"checkpoints/{folder.name}"


def fetch(checkpoint: Checkpoint) -> Path:
    """The checkpoint's folder, which is first copied to this machine if the storage is remote."""
    folder = checkpoint.folder
    if checkpoint.stored_as and not folder.exists():
        with FileLock(settings.HOME / "fetch.lock"):
            if not folder.exists():
                shared_files.get_folder(key_of(folder), folder)
    return folder


def fetch_compiled(checkpoint: Checkpoint, kind: Kind | None = None) -> Path:
    """Like `fetch`, but also copies any graphs that another replica has exported. `kind` defaults to its own."""
    _share_graphs(folder := fetch(checkpoint), kind)
    return folder


def read_config(checkpoint: Checkpoint) -> CheckpointConfig:
    if checkpoint.folder.exists() or not checkpoint.stored_as:
        return CheckpointConfig.read(checkpoint.folder)
    try:
        with shared_files.local_file(f"{key_of(checkpoint.folder)}/{CONFIG_FILE}") as file:
            return CheckpointConfig.read(file.parent)
    except FileNotFoundError as error:
        raise CheckpointError(f"The storage has no files for {checkpoint}.") from error


def publish(folder: Path) -> None:
    """Puts a checked checkpoint where every replica finds it."""
    shared_files.put_folder(key_of(folder), folder)
    _share_graphs(folder)


def _share_graphs(folder: Path, kind: Kind | None = None) -> None:
    """Exporting a graph takes ten seconds or more, so one replica does it and the others copy the result."""
    if not settings.STORAGE or choose_backend().engine != "openvino":
        return
    try:
        for network in (kind or kind_of(CheckpointConfig.read(folder))).networks(folder):
            with exclusive(f"graph-{network.source_name}"):
                _share_graph(network)
    except StorageError as error:
        logger.warning("The graphs of %s are not shared: %s", folder.name, error.__cause__)


def _share_graph(network: Network) -> None:
    versions = f"compiled/{network.source_name}"

    def key(graph: Path) -> str:
        return f"{versions}/{graph.parent.name}/{graph.name}"

    graph = graph_folder(network, lambda target: shared_files.get_folder(key(target), target))
    if not shared_files.exists(f"{key(graph)}/{CHECKSUM_FILE}"):
        has_this_version = shared_files.list_files(f"{versions}/{graph.parent.name}")
        shared_files.delete_folder(key(graph) if has_this_version else versions)
        shared_files.put_folder(key(graph), graph, last=CHECKSUM_FILE)


@contextmanager
def staging() -> Iterator[Stage]:
    """Folders for one upload's check. Unless a checkpoint is registered, all that it wrote or downloaded is removed.

    While `staging/ID` exists, `checkpoints/ID` is unfinished. Only such folders are ever swept, so a lost or
    restored database costs no checkpoint its files.
    """
    sweep()
    stage = Stage(uuid.uuid4().hex)
    with stage.lock:
        stage.scratch.mkdir()
        try:
            yield stage
        finally:
            stage.clear()


def sweep() -> None:
    """Removes what killed checks left. A check that is running holds its lock."""
    for stage in (Stage(path.name) for path in _staging_folder().iterdir() if path.is_dir()):
        with suppress(Timeout), stage.lock:
            stage.clear()


def drop_stale_copies() -> None:
    """Deletes this machine's graphs and copies of checkpoints that were deleted through another replica."""
    cached = [*settings.HOME.glob("graphs/*"), *settings.COPIES_DIR.glob("*")]
    # Read the staging folder before the registry: a check leaves the first only once it is in the second.
    wanted = {path.name for path in _staging_folder().iterdir()}
    wanted |= set(Checkpoint.objects.values_list("stored_as", flat=True))
    for path in cached:
        if (name := STORED_NAME.match(path.name)) and name[0] not in wanted:
            shutil.rmtree(path, ignore_errors=True)


def delete_checkpoint(folder: Path) -> None:
    for path in (folder, *folder.parent.glob(f".{folder.name}.*")):  # The second is a save that was cut short.
        shutil.rmtree(path, ignore_errors=True)
    delete_graphs(folder)
    shared_files.delete_folder(key_of(folder))


def delete_graphs(folder: Path) -> None:
    forget_graphs(folder)
    shared_files.delete_folder(f"compiled/{folder.name}")


def _staging_folder() -> Path:
    (folder := settings.HOME / "staging").mkdir(exist_ok=True)
    return folder


def _hub_models_in_use() -> set[HubModel]:
    used: list[object] = []
    for checkpoint in Checkpoint.objects.all():
        with suppress(CheckpointError):  # One whose config cannot be read cannot be loaded either.
            config = read_config(checkpoint)
            used += [config.encoder, config.grounding and config.grounding.image_encoder]
    return {model for model in used if isinstance(model, HubModel)}
