"""From a data file's bytes to text."""

import gzip
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from charset_normalizer import from_bytes

from groundedbert.errors import DataError

# UTF-8, and the two that Excel saves.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@dataclass(frozen=True)
class DataFile:
    path: Path
    name: str
    """What the user calls it, which for an upload is not its name on disk."""
    most_bytes: int | None = None

    @classmethod
    def at(cls, path: str | Path) -> Self:
        return cls(Path(path), Path(path).name)

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def read_text(self) -> str:
        try:
            with gzip.open(self.path) if self.name.lower().endswith(".gz") else self.path.open("rb") as file:
                data = file.read(self.most_bytes + 1 if self.most_bytes else -1)
        except (OSError, EOFError, zlib.error) as error:
            raise DataError(f"Cannot read {self.name}: {getattr(error, 'strerror', None) or error}.") from error
        if self.most_bytes and len(data) > self.most_bytes:
            raise DataError(f"{self.name} holds more than the limit of {self.most_bytes // 2**20} MB.")
        match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1, language_threshold=1).best()
        if match is None or data.startswith(b"PK\x03\x04"):
            raise DataError(f"{self.name} is not a text file. Save it as CSV in UTF-8.")
        return str(match)
