"""A bound on the work that may be waiting or running at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from groundedbert.errors import OverloadedError


class Allowance:
    def __init__(self, limit: int) -> None:
        self.limit, self.held = limit, 0
        self._lock = threading.Lock()

    def take(self, amount: int) -> bool:
        """With nothing held, any amount fits, so that the largest valid request can always be answered some time."""
        with self._lock:
            fits = not self.held or self.held + amount <= self.limit
            self.held += amount * fits
        return fits

    def give_back(self, amount: int) -> None:
        with self._lock:
            self.held -= amount

    @contextmanager
    def holding(self, amount: int) -> Iterator[None]:
        if not self.take(amount):
            raise OverloadedError
        try:
            yield
        finally:
            self.give_back(amount)
