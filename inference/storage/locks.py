"""Locks that hold among all the processes that share the database, and are released when their process dies."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection, transaction
from filelock import FileLock


@contextmanager
def exclusive(name: str) -> Iterator[None]:
    if connection.vendor != "postgresql":
        with FileLock(settings.HOME / f"{name}.lock"):
            yield
        return
    _advise("pg_advisory_lock", name)
    try:
        yield
    finally:
        _advise("pg_advisory_unlock", name)


@contextmanager
def exclusive_transaction(name: str) -> Iterator[None]:
    """The lock lasts until the outermost transaction ends. SQLite runs only one at a time in any case."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            _advise("pg_advisory_xact_lock", name)
        yield


def _advise(function: str, name: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [zlib.crc32(f"groundedbert {name}".encode())])
