"""From a data file's bytes to lines of text, which can be read many times and are never all in memory."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Self, cast

from charset_normalizer import from_bytes

from groundedbert.errors import DataError

# UTF-8, and the two that Excel saves. The first that can decode a file is taken, whatever the text looks like.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK = 2**16


@dataclass(frozen=True)
class DataFile:
    path: Path
    name: str
    """What the user calls it, which for an upload is not its name on disk."""
    most_bytes: int | None = None
    """Once unpacked."""

    @classmethod
    def at(cls, path: str | Path) -> Self:
        return cls(Path(path), Path(path).name)

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def starts_with(self, prefix: bytes) -> bool:
        with self._open() as file:
            return file.read(len(prefix)) == prefix

    def require_size(self, size: int) -> None:
        if self.most_bytes and size > self.most_bytes:
            raise DataError(f"{self.name} holds more than the limit of {self.most_bytes // 2**20} MB. Split it.")

    def lines(self) -> Iterator[str]:
        """With their line ends."""
        encoding = self._encoding
        with self._open() as file:
            yield from io.TextIOWrapper(file, encoding, newline="")

    def read_text(self) -> str:
        return "".join(self.lines())

    @cached_property
    def _encoding(self) -> str:
        sample = b""
        with self._open() as file:
            while block := file.read(_BLOCK):
                self.require_size(file.tell())
                if not sample and not block.isascii():  # Its last line is completed, so that no character is cut.
                    sample = block if b"\0" in block[:8] else block + file.readline(_BLOCK)
        matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, language_threshold=1)
        match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if match is None:
            raise DataError(f"{self.name} is not a text file. Save it as CSV in UTF-8.")
        return "utf-8-sig" if match.encoding == "utf_8" else match.encoding

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        if self.path.exists() and not self.path.is_file():
            raise DataError(f"{self.name} is a folder or a pipe. Name a file.")
        try:
            with gzip.open(self.path) if self.name.lower().endswith(".gz") else self.path.open("rb") as file:
                yield cast(IO[bytes], file)
        except (OSError, EOFError, zlib.error) as error:
            raise DataError(f"Cannot read {self.name}: {getattr(error, 'strerror', None) or error}.") from error
        except UnicodeError as error:
            raise DataError(f"{self.name} mixes text encodings. Save it as CSV in UTF-8.") from error
