"""From a data file's bytes to lines of text, which can be read many times and are never all in memory."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

from groundedbert.errors import DataError

_NOT_UTF_8 = (
    'is not UTF-8 text. Save it again as UTF-8: choose "CSV UTF-8" in Excel, or the character set "Unicode (UTF-8)" '
    "in LibreOffice. A workbook can be sent as XLSX."
)


@dataclass(frozen=True)
class DataFile:
    path: Path
    name: str
    """What the user calls it, which for an upload is not its name on disk."""
    most_bytes: int | None = None
    """The limit on its size once it is unpacked."""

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

    def require_text_size(self) -> None:
        """A gzipped file is unpacked only as far as the limit."""
        if self.most_bytes:
            with self._open() as file:
                self.require_size(file.seek(self.most_bytes) + len(file.read(1)))

    def lines(self) -> Iterator[str]:
        """The lines, with their ends. The text is UTF-8, or the UTF-16 with a byte order mark that Excel saves."""
        with self._open() as file:
            yield from io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), newline="")

    def read_text(self) -> str:
        return "".join(self.lines())

    @contextmanager
    def _open(self) -> Iterator[io.BufferedReader]:
        if self.path.exists() and not self.path.is_file():
            raise DataError(f"{self.name} is a folder or a pipe. Name a file.")
        try:
            with gzip.open(self.path) if self.name.lower().endswith(".gz") else self.path.open("rb") as file:
                yield cast(io.BufferedReader, file)
        except (OSError, EOFError, zlib.error) as error:
            raise DataError(f"Cannot read {self.name}: {getattr(error, 'strerror', None) or error}.") from error
        except UnicodeError as error:
            raise DataError(f"{self.name} {_NOT_UTF_8}") from error
