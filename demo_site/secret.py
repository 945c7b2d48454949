"""Random values that are generated once and kept in a file."""

import secrets
from pathlib import Path

from filelock import FileLock


def generated(file: Path) -> str:
    with FileLock(file.with_suffix(".lock")):
        if not file.exists() or not file.stat().st_size:
            file.touch(mode=0o600)
            file.write_text(secrets.token_urlsafe(50))
        return file.read_text().strip()
