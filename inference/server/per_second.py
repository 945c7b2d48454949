"""A limit on how often something may happen in one second."""

import time


class PerSecondLimit:
    def __init__(self, limit: int) -> None:
        self._limit, self._second, self._count = limit, 0, 0

    def allows_another(self) -> bool:
        """Counts one more event, and says whether the current second's count is still within the limit."""
        second = int(time.monotonic())
        self._second, self._count = second, self._count + 1 if second == self._second else 1
        return self._count <= self._limit
