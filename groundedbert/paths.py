"""Where state and shipped files lie."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_data_path

_PACKAGE = Path(__file__).resolve().parent
ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
"""The checkout, or the folder in which a wheel keeps the checkout's weights, templates, styles and benchmarks."""
SHIPPED_WEIGHTS = ROOT / "weights"


def home() -> Path:
    return Path(os.environ.get("GROUNDEDBERT_HOME") or user_data_path("groundedbert")).expanduser().resolve()


def shipped_checkpoints() -> dict[str, Path]:
    return {config.parent.name: config.parent for config in sorted(SHIPPED_WEIGHTS.glob("*/config.json"))}


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """A scratch folder that becomes `target` if the block succeeds, so that nobody sees it half-written."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as scratch:
        # Only its owner can read the temporary folder. A folder inside it gets the usual permissions.
        (folder := Path(scratch, target.name)).mkdir()
        yield folder
        folder.rename(target)
