"""Whole files and folders in Django's default storage, which replicas share: a folder, or an S3 bucket."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

from groundedbert.errors import DiskFullError, is_disk_full
from groundedbert.paths import new_folder
from inference.storage.faults import StorageError

_BLOCK = 2**20


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, StorageError):
        raise
    except Exception as error:  # Each backend raises its own library's errors.
        raise (DiskFullError() if is_disk_full(error) else StorageError()) from error


@_reaching()
def exists(key: str) -> bool:
    return default_storage.exists(key)


@_reaching()
def modified(key: str) -> datetime:
    return default_storage.get_modified_time(key)


@_reaching()
def list_files(key: str) -> list[str]:
    """The keys of all that lies under `key`."""
    try:
        folders, files = default_storage.listdir(key)
    except FileNotFoundError:
        return []
    return [f"{key}/{name}" for name in files] + [file for name in folders for file in list_files(f"{key}/{name}")]


@_reaching()
def open_file(key: str) -> IO[bytes]:
    return default_storage.open(key)


@_reaching()
def put(key: str, content: Any) -> None:
    try:
        default_storage.save(key, content)
    except OSError:
        default_storage.delete(key)  # On a full disk, what was written so far would keep it full.
        raise


def put_folder(key: str, folder: Path, last: str = "") -> None:
    """Nothing is copied if `folder` is the storage's own. The file named `last` marks the copy as whole."""
    for file in sorted(filter(Path.is_file, folder.rglob("*")), key=lambda file: file.name == last):
        if not exists(name := f"{key}/{file.relative_to(folder).as_posix()}"):
            with file.open("rb") as content:
                put(name, File(content))


def get_folder(key: str, target: Path) -> None:
    if names := list_files(key):
        with new_folder(target) as folder:
            for name in names:
                _get(name, folder / name.removeprefix(f"{key}/"))


@contextmanager
def local_file(key: str, scratch: Path | None = None) -> Iterator[Path]:
    """The stored file itself, or for as long as the block runs, a copy of the same name under `scratch`."""
    if isinstance(default_storage, FileSystemStorage):
        yield Path(default_storage.path(key))
        return
    with tempfile.TemporaryDirectory(dir=scratch or settings.SCRATCH_DIR) as folder:
        _get(key, copy := Path(folder, Path(key).name))
        yield copy


@_reaching()
def _get(key: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with open_file(key) as source, target.open("wb") as copy:
        shutil.copyfileobj(source, copy, _BLOCK)


@_reaching()
def delete(key: str) -> None:
    default_storage.delete(key)


@_reaching()
def delete_folder(key: str) -> None:
    for name in list_files(key):
        delete(name)
    if isinstance(default_storage, FileSystemStorage):
        with suppress(FileNotFoundError):
            shutil.rmtree(default_storage.path(key))
