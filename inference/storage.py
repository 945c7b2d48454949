"""The files of uploads and checkpoints in the home, kept whole or not at all, whenever a process dies."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import UploadedFile
from filelock import FileLock, Timeout

from groundedbert.engines.graphs import forget_graphs
from inference.models import Checkpoint


@dataclass(frozen=True)
class Stage:
    scratch: Path
    target: Path


def keep_upload(upload: UploadedFile) -> str:
    """Moves a request's file to where the worker finds it, and returns its name there."""
    return FileSystemStorage(settings.UPLOADS_DIR).save(uuid.uuid4().hex, upload)


def clear_uploads() -> None:
    for file in settings.UPLOADS_DIR.iterdir():
        file.unlink()


@contextmanager
def staging() -> Iterator[Stage]:
    """Room for one check. Unless it ends in a registered checkpoint, all that it wrote is removed.

    While `staging/ID` exists, `checkpoints/ID` is unfinished. Only such folders are ever swept, so a lost or
    restored database costs no checkpoint its files.
    """
    sweep()
    marker = _staging_folder() / uuid.uuid4().hex
    with _lock(marker):
        marker.mkdir()
        try:
            yield Stage(marker, settings.CHECKPOINTS_DIR / marker.name)
        finally:
            _clear(marker)


def sweep() -> None:
    """Removes what killed checks left. A check that is running holds its lock."""
    for marker in filter(Path.is_dir, _staging_folder().iterdir()):
        with suppress(Timeout), _lock(marker):
            _clear(marker)


def delete_checkpoint(folder: Path) -> None:
    forget_graphs(folder)
    for path in (folder, *folder.parent.glob(f".{folder.name}.*")):  # The second is a save that was cut short.
        shutil.rmtree(path, ignore_errors=True)


def _staging_folder() -> Path:
    (folder := settings.HOME / "staging").mkdir(exist_ok=True)
    return folder


def _lock(marker: Path) -> FileLock:
    return FileLock(marker.with_suffix(".lock"), timeout=0)


def _clear(marker: Path) -> None:
    if not Checkpoint.objects.filter(stored_as=marker.name).exists():
        delete_checkpoint(settings.CHECKPOINTS_DIR / marker.name)
    shutil.rmtree(marker, ignore_errors=True)
    marker.with_suffix(".lock").unlink(missing_ok=True)
