"""The disk cache of exported graphs: `graphs/<checkpoint>/<version>/` under the home folder."""

import hashlib
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from groundedbert.config import CheckpointConfig
from groundedbert.errors import CheckpointError
from groundedbert.paths import home

GRAPH_FILE = "graph.xml"

_PACKAGE = Path(__file__).parent.parent
_DEFINITION = ("modeling/*.py", "engines/export.py", "text/tokenizer.py")


def graph_folder(checkpoint: Path) -> Path:
    """The folder with the checkpoint's graph and tokenizer, exported now if it or the model's code has changed."""
    target = _cache_of(checkpoint) / _version(checkpoint)
    if target.is_dir():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.parent / "lock"):
        if not target.is_dir():
            for outdated in filter(Path.is_dir, target.parent.iterdir()):
                shutil.rmtree(outdated)
            _export(checkpoint, target)
    return target


def forget_graphs(checkpoint: Path) -> None:
    shutil.rmtree(_cache_of(checkpoint), ignore_errors=True)


def _cache_of(checkpoint: Path) -> Path:
    return home() / "graphs" / f"{checkpoint.name}-{_digest(bytes(checkpoint.resolve()))}"


def _version(checkpoint: Path) -> str:
    weights = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in checkpoint.rglob("*.safetensors")]
    code = [file.read_bytes() for pattern in _DEFINITION for file in sorted(_PACKAGE.glob(pattern))]
    config = CheckpointConfig.read(checkpoint).model_dump_json(
        include={"encoder", "grounding", "adapter", "normalize_text"}
    )
    return _digest(repr((sorted(weights), config, code, version("openvino"))).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _export(checkpoint: Path, target: Path) -> None:
    # -P: a folder named groundedbert in the user's working directory must not stand in for the package.
    command = [sys.executable, "-P", "-m", "groundedbert.engines.export", str(checkpoint), str(target)]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode:
        ended = f"Exporting {checkpoint.name} ended with status {result.returncode}."
        raise CheckpointError(result.stdout.strip() or ended)
