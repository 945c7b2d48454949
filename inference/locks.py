"""Locks that hold among all the processes that share the database."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection
from filelock import FileLock


@contextmanager
def exclusive(name: str) -> Iterator[None]:
    """It is released when its process dies."""
    if connection.vendor != "postgresql":
        with FileLock(settings.HOME / f"{name}.lock"):
            yield
        return
    key = [zlib.crc32(f"groundedbert {name}".encode())]
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", key)
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", key)
