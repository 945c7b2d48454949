"""Who is asking, and whether they ask too often."""

import math
import time
from functools import lru_cache
from ipaddress import ip_address

from django.conf import settings
from limits import RateLimitItem
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter


def client_address(peer: str, forwarded_for: str) -> str:
    """The nearest address that is not one of our proxies. Whatever stands before it, the client may have written."""
    hops = [hop for part in forwarded_for.split(",") if (hop := part.strip())]
    while hops and _is_proxy(peer):
        peer = hops.pop()
    return peer


@lru_cache(maxsize=1024)
def _is_proxy(address: str) -> bool:
    try:
        return any(ip_address(address) in network for network in settings.TRUSTED_PROXIES)
    except ValueError:
        return False


class RateLimit:
    def __init__(self, rate: RateLimitItem) -> None:
        self._rate, self._windows = rate, MovingWindowRateLimiter(MemoryStorage())

    def wait_for(self, address: str) -> int:
        """Counts a request and gives 0, or gives the seconds until it would be allowed."""
        if self._windows.hit(self._rate, address):
            return 0
        return max(1, math.ceil(self._windows.get_window_stats(self._rate, address).reset_time - time.time()))
