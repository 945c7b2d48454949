"""Unpacking a zip or a tar, so that no path or link in it reaches outside the target folder."""

import gzip
import lzma
import posixpath
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from groundedbert.checkpoints.config import ADAPTER_CONFIG_FILE, CONFIG_FILE
from groundedbert.errors import CheckpointError, PickledModelError

MAX_ENTRIES = 10_000
_MAX_DEPTH = 32
_UNUSED = ("optimizer*", "scheduler*", "rng_state*", "training_args*", "*.onnx", "*.h5", "*.msgpack", "._*")
_UNUSED_FOLDERS = {"__MACOSX", ".git", ".ipynb_checkpoints"}
_PICKLES = ("*.pt", "*.pth", "*.pkl", "*.ckpt", "*.pickle")
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError)


@dataclass(frozen=True)
class _Entry:
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None = None
    link: str | None = None
    """If it is a link, its target, relative to the top of the archive."""


def unpack(archive: Path, target: Path, limit: int) -> None:
    """Unpacks the files that a model needs. `limit` bounds the bytes of all of them, needed or not."""
    links, total = {}, 0
    try:
        for count, entry in enumerate(_entries(archive), 1):
            path, total = _inside(entry.name), total + entry.size
            if total > limit or count > MAX_ENTRIES:
                raise CheckpointError(
                    f"The archive unpacks past the limit of {limit / 2**30:g} GB or {MAX_ENTRIES:,} files. "
                    "Leave out optimizer states and other checkpoints."
                )
            if entry.link is not None:
                links[target / path] = target / _inside(entry.link, linked_from=entry.name)
            elif entry.open and not _is_unused(path) and (source := entry.open()):
                (target / path).parent.mkdir(parents=True, exist_ok=True)
                with source, (target / path).open("wb") as file:
                    shutil.copyfileobj(source, file, 2**20)  # Both libraries stop at the size that was counted.
        for link, original in links.items():
            if original.is_file() and not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.hardlink_to(original)
    except _DAMAGE as error:
        raise CheckpointError(f"The archive is truncated or damaged ({error}). Make it again and upload it.") from error
    except (OSError, RuntimeError) as error:  # RuntimeError: a password, or a compression method that zipfile lacks.
        raise CheckpointError(f"Cannot unpack the archive: {getattr(error, 'strerror', None) or error}.") from error


def find_model_folder(top: Path) -> Path:
    """The shallowest folder with a config, so that a final model wins over the training checkpoints inside it."""
    configs = [file.relative_to(top) for name in (CONFIG_FILE, ADAPTER_CONFIG_FILE) for file in top.rglob(name)]
    folders = sorted({file.parent for file in configs if not _is_unused(file)}, key=lambda f: (len(f.parts), f))
    if not folders:
        if pickled := next((file for pattern in _PICKLES for file in top.rglob(pattern)), None):
            raise PickledModelError(pickled.name)
        raise CheckpointError(f"There is no {CONFIG_FILE}. Include the whole folder that save_pretrained() writes.")
    if len(folders) > 1 and len(folders[0].parts) == len(folders[1].parts):
        raise CheckpointError(f"There are several models, in {folders[0]} and {folders[1]}. Send one at a time.")
    return top / folders[0]


def _entries(archive: Path) -> Iterator[_Entry]:
    with archive.open("rb") as file:
        start = file.read(4)
    if start.startswith(b"PK"):
        return _zip_entries(archive)
    if start.startswith(b"\x1f\x8b") or tarfile.is_tarfile(archive):
        return _tar_entries(archive)
    if start[:2] in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"):
        raise PickledModelError("The file")
    raise CheckpointError("The file is not a zip or tar.gz archive. Pack the folder that save_pretrained() writes.")


def _zip_entries(archive: Path) -> Iterator[_Entry]:
    with zipfile.ZipFile(archive) as content:
        if any(name.endswith("/data.pkl") for name in content.namelist()[:2]):  # torch.save writes a zip too.
            raise PickledModelError("The file")
        for member in content.infolist():
            if stat.S_ISLNK(member.external_attr >> 16):
                with content.open(member) as link:
                    yield _symlink(member.filename, link.read(4096).decode(errors="replace"))
            else:
                is_folder = member.filename.endswith(("/", "\\"))
                yield _Entry(member.filename, member.file_size, None if is_folder else partial(content.open, member))


def _tar_entries(archive: Path) -> Iterator[_Entry]:
    with tarfile.open(archive) as content:
        for member in content:
            if member.issym():
                yield _symlink(member.name, member.linkname)
            elif member.islnk():
                yield _Entry(member.name, 0, link=member.linkname)
            else:
                yield _Entry(
                    member.name, member.size, partial(content.extractfile, member) if member.isfile() else None
                )
        # gzip's checksum is compared only at the end of the stream, which tar has no need to reach.
        if content.fileobj:
            content.fileobj.read(2**20)


def _symlink(name: str, target: str) -> _Entry:
    return _Entry(name, 0, link=posixpath.join(posixpath.dirname(name), target))


def _inside(name: str, linked_from: str | None = None) -> PurePosixPath:
    path = PurePosixPath(posixpath.normpath(name.replace("\\", "/")))
    if path.is_absolute() or ".." in path.parts or ":" in "".join(path.parts[:1]):
        if linked_from:
            raise CheckpointError(f"The link {linked_from} leaves the archive. Pack the file itself (tar -h).")
        raise CheckpointError(f"The path {name} leaves the archive's folder. Pack the model with relative paths.")
    if len(path.parts) > _MAX_DEPTH:
        raise CheckpointError(f"The archive's folders are nested more than {_MAX_DEPTH} deep. Pack the model's alone.")
    return path


def _is_unused(path: PurePosixPath | Path) -> bool:
    return not _UNUSED_FOLDERS.isdisjoint(path.parts) or any(map(path.match, _UNUSED))
