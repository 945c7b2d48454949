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
    """The last address in X-Forwarded-For that is not one of our proxies. The client may have forged earlier ones."""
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
        """Counts an allowed request and returns 0. Past the limit, returns the seconds until one is allowed again."""
        if self._windows.hit(self._rate, address):
            return 0
        return max(1, math.ceil(self._windows.get_window_stats(self._rate, address).reset_time - time.time()))
