"""The disk cache of exported graphs: `graphs/<checkpoint>/<version>/` under the home folder."""

import hashlib
import logging
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from groundedbert.config import CheckpointConfig
from groundedbert.errors import CheckpointError
from groundedbert.paths import home

logger = logging.getLogger(__name__)

GRAPH_FILE = "graph.xml"
CHECKSUM_FILE = "checksums"

_PACKAGE = Path(__file__).parent.parent
_DEFINITION = ("modeling/*.py", "engines/export.py", "text/tokenizer.py")


def graph_folder(checkpoint: Path, fetch: Callable[[Path], object] | None = None) -> Path:
    """The folder with the checkpoint's graph and tokenizer, made now if it is missing, outdated or damaged.

    `fetch` may fill that folder from elsewhere, which spares the export.
    """
    target = _cache_of(checkpoint) / _version(checkpoint)
    if _is_whole(target):
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.parent / "lock"):
        export: Callable[[Path], object] = partial(_export, checkpoint)
        for make in [fetch, export] if fetch else [export]:
            if _is_whole(target):
                break
            if target.exists():
                logger.warning("The compiled graph of %s is damaged, and is being rebuilt.", checkpoint.name)
            for outdated in filter(Path.is_dir, target.parent.iterdir()):
                shutil.rmtree(outdated)
            make(target)
    return target


def checksums(folder: Path) -> bytes:
    """Damaged weights would load without complaint, and give wrong answers."""
    files = sorted(file for file in folder.iterdir() if file.name != CHECKSUM_FILE)
    return "".join(f"{_file_digest(file)}  {file.name}\n" for file in files).encode()


def forget_graphs(checkpoint: Path) -> None:
    shutil.rmtree(_cache_of(checkpoint), ignore_errors=True)


def _is_whole(folder: Path) -> bool:
    try:
        return (folder / CHECKSUM_FILE).read_bytes() == checksums(folder)
    except OSError:
        return False


def _cache_of(checkpoint: Path) -> Path:
    return home() / "graphs" / f"{checkpoint.name}-{_digest(bytes(checkpoint.resolve()))}"


def _version(checkpoint: Path) -> str:
    """The same on every machine that has the same weights and code."""
    weights = [_file_digest(file) for file in sorted(checkpoint.rglob("*.safetensors"))]
    code = [file.read_bytes() for pattern in _DEFINITION for file in sorted(_PACKAGE.glob(pattern))]
    config = CheckpointConfig.read(checkpoint).model_dump_json(
        include={"encoder", "grounding", "adapter", "normalize_text"}
    )
    return _digest(repr((weights, config, code, version("openvino"))).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _file_digest(path: Path) -> str:
    status = path.stat()
    return _digest_as_of(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=256)
def _digest_as_of(path: Path, _state: object) -> str:
    """A start asks several times, and a graph has hundreds of megabytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _export(checkpoint: Path, target: Path) -> None:
    # -P: a folder named groundedbert in the user's working directory must not stand in for the package.
    command = [sys.executable, "-P", "-m", "groundedbert.engines.export", str(checkpoint), str(target)]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode:
        ended = f"Exporting {checkpoint.name} ended with status {result.returncode}."
        raise CheckpointError(result.stdout.strip() or ended)
