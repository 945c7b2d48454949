"""Opens an upload, and hands it to the check of its kind."""

from collections.abc import Callable, Sequence
from pathlib import Path

from groundedbert.checkpoints import hub
from groundedbert.checkpoints.config import (
    ADAPTER_CONFIG_FILE,
    CONFIG_FILE,
    CheckpointConfig,
    HubModel,
    read_json_object,
)
from groundedbert.intake.archives import find_model_folder, unpack
from groundedbert.kinds.classifier.kind import CLASSIFIER
from groundedbert.kinds.kind import Kind, Report, Upload
from groundedbert.kinds.table import kind_of
from groundedbert.tasks.task import Task


def check_and_store(
    source: Path | str,
    task: Task,
    labels: Sequence[str],
    *,
    scratch: Path,
    target: Path,
    unpacked_limit: int,
    announce: Callable[[str], object],
) -> Report:
    """Writes `source` (an archive, a folder or a hub id) to `target` in our format, or raises the reason not to."""
    announce("Unpacking" if isinstance(source, Path) else "Downloading")
    folder, origin = _open(source, scratch, unpacked_limit)
    upload = Upload(folder, origin, task.name, labels, target, announce)
    return _kind_of_upload(folder).check(upload)


def _kind_of_upload(folder: Path) -> Kind:
    """A folder that transformers or PEFT wrote can only be a classifier."""
    is_ours = not (folder / ADAPTER_CONFIG_FILE).is_file() and "format_version" in read_json_object(
        folder / CONFIG_FILE
    )
    return kind_of(CheckpointConfig.read(folder)) if is_ours else CLASSIFIER


def _open(source: Path | str, scratch: Path, limit: int) -> tuple[Path, HubModel | None]:
    if isinstance(source, str):
        origin = hub.pin(source)
        return hub.fetch(origin), origin
    if source.is_file():
        unpack(source, scratch, limit)
    return find_model_folder(source if source.is_dir() else scratch), None
