"""Whether a folder can be used. The settings import this, so it must not need Django."""

import os
from pathlib import Path


def problem_with(folder: Path) -> str | None:
    """What keeps this process from writing in `folder`, as words to follow its name."""
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises if a parent cannot be entered.)
        return "is missing"
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        return "is read-only, or belongs to another user"
    return None
