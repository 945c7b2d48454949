"""A count that starts anew every second."""

import time


class Quota:
    def __init__(self, each_second: int) -> None:
        self._limit, self._second, self._used = each_second, 0, 0

    def is_spent(self) -> bool:
        """Asking uses one up."""
        second = int(time.monotonic())
        self._second, self._used = second, self._used + 1 if second == self._second else 1
        return self._used > self._limit
