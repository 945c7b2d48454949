"""The disk cache of exported graphs: `graphs/<source>/<version>/<network>/` under the home folder."""

import hashlib
import logging
import pickle
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from groundedbert.checkpoints.config import CONFIG_FILE, read_json_object
from groundedbert.engines.network import Network
from groundedbert.errors import CheckpointError
from groundedbert.paths import home

logger = logging.getLogger(__name__)

GRAPH_FILE = "graph.xml"
FACTS_FILE = "facts.json"
CHECKSUM_FILE = "checksums"
EXPORT_SECONDS = 600
"""An export that takes longer has hung, and is stopped."""
_PACKAGE = Path(__file__).parent.parent
# A graph is traced from this code, so it is exported again when any of it changes.
_TRACED_CODE = (
    "modeling/**/*.py",
    "kinds/*/networks.py",
    "engines/photo_network.py",
    "engines/export.py",
    "text/tokenizer.py",
)
# These entries of a checkpoint's config have no part in its graphs.
_NOT_TRACED = ("format_version", "temperature", "training", "scores")


def graph_folder(network: Network, fetch: Callable[[Path], object] | None = None) -> Path:
    """The folder with the network's graph, which is exported now if it is missing, outdated or damaged.

    `fetch` is tried first: it may fill that folder with a copy from another machine.
    """
    cache = _cache_of(network.source) if isinstance(network.source, Path) else home() / "graphs" / network.source_name
    name = f"{network.builder.partition(':')[2]}-{_digest((network.builder, network.options))}"
    target = cache / _version(network) / name
    if _is_whole(target):
        return target
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "lock"):
        export: Callable[[Path], object] = partial(_export, network)
        for make in [fetch, export] if fetch else [export]:
            if _is_whole(target):
                break
            if target.exists():
                logger.warning("The compiled graph of %s is damaged, and is being rebuilt.", network.source_name)
            outdated = [folder for folder in cache.iterdir() if folder != target.parent]
            for folder in filter(Path.is_dir, [target, *outdated, *target.parent.glob(".*")]):
                shutil.rmtree(folder)  # A name with a dot in front is an export that was cut short.
            make(target)
    return target


def checksums(folder: Path) -> bytes:
    """They are checked at each load, because OpenVINO would accept damaged weights and give wrong answers."""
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
    return home() / "graphs" / f"{checkpoint.name}-{_digest(checkpoint.resolve())}"


def _version(network: Network) -> str:
    """A digest of the weights, the code and OpenVINO's version. It is the same on every machine that has those."""
    source = network.source
    files = sorted(filter(Path.is_file, [source, *source.rglob("*")])) if isinstance(source, Path) else []
    code = [file.read_bytes() for pattern in _TRACED_CODE for file in sorted(_PACKAGE.glob(pattern))]
    return _digest(([_content(file) for file in files if file.suffix != ".md"], code, version("openvino")))


def _content(file: Path) -> object:
    if file.name != CONFIG_FILE:
        return _file_digest(file)
    return {key: value for key, value in read_json_object(file).items() if key not in _NOT_TRACED}


def _digest(content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:12]


def _file_digest(path: Path) -> str:
    status = path.stat()
    return _digest_as_of(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=256)
def _digest_as_of(path: Path, _state: object) -> str:
    """Cached until the file changes: a server asks several times as it starts, and a graph is large."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _export(network: Network, target: Path) -> None:
    # With -P, a folder named groundedbert in the user's working directory cannot stand in for the package.
    command = [sys.executable, "-P", "-m", "groundedbert.engines.export"]
    order = pickle.dumps((network, target))
    try:
        result = subprocess.run(command, input=order, stdout=subprocess.PIPE, timeout=EXPORT_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise CheckpointError(f"Exporting {network.source_name} was stopped after {EXPORT_SECONDS} seconds.") from None
    if result.returncode:
        ended = f"Exporting {network.source_name} ended with status {result.returncode}."
        raise CheckpointError(result.stdout.decode(errors="replace").strip() or ended)
