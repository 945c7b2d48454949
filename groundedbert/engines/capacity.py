"""A limit on how much work may be waiting or running at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from groundedbert.errors import OverloadedError


class Capacity:
    def __init__(self, limit: int) -> None:
        self.limit, self.held = limit, 0
        self._lock = threading.Lock()

    def take(self, amount: int) -> bool:
        """Reserves `amount` if it fits. While nothing is held any amount fits, so every request fits some time."""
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
