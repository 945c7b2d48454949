"""Recognising failures of the disk, the home folder, the database and the file storage."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection

from groundedbert.errors import DiskFullError, GroundedBERTError, UnavailableError, is_disk_full
from inference.storage.folders import problem_with

logger = logging.getLogger(__name__)


class StorageError(UnavailableError):
    code = "storage_unavailable"

    def __init__(self) -> None:
        super().__init__("The server cannot reach its file storage. Try again later.")


@dataclass(frozen=True)
class Fault:
    code: str
    message: str


def recognise(error: BaseException | None) -> Fault | None:
    """The fault behind an error, if any, in words for visitors. The error's own words can hold paths and hosts."""
    if isinstance(error, DiskFullError) or (error and not isinstance(error, GroundedBERTError) and is_disk_full(error)):
        return Fault("disk_full", str(DiskFullError()))
    is_sqlite_error = isinstance(error, OperationalError) and connection.vendor == "sqlite"
    if (isinstance(error, OSError) or is_sqlite_error) and (problem := _home_problem(error)):
        return Fault("home_unavailable", f"The server cannot use its home folder, which {problem}.")
    if isinstance(error, OperationalError | InterfaceError):
        return Fault("database_unavailable", "The server cannot use its database. Try again later.")
    if isinstance(error, StorageError):
        return Fault(error.code, str(error))
    return None


def explain(error: BaseException) -> str | None:
    """The fault's message with the error's own words, for someone who runs a command on the server."""
    fault = recognise(error)
    return f"{fault.message} ({str(error.__cause__ or error).strip()})" if fault else None


def _home_problem(error: BaseException | None) -> str | None:
    """SQLite and tempfile do not say which folder failed them, so this looks at the home itself."""
    if problem := problem_with(settings.HOME):
        return problem
    if problem := problem_with(settings.SCRATCH_DIR):
        return f"has a scratch folder that {problem}"
    if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        is_in_home = Path(str(error.filename)).is_relative_to(settings.HOME)
        return "has files that are read-only, or belong to another user" if is_in_home else None
    return None


class Outages:
    """For a loop that must outlive every error. A lasting one is logged once, and so is the recovery."""

    def __init__(self, who: str) -> None:
        self._who, self._last = who, ""

    @contextmanager
    def survived(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            connection.close()
            if str(error) != self._last:
                cause = error.__cause__ or error
                logger.error("%s failed, and keeps trying: %s", self._who, cause, exc_info=not recognise(error))
            self._last = str(error)
        else:
            if self._last:
                logger.info("%s works again.", self._who)
            self._last = ""
