"""A limit on how often each caller may call."""

import hashlib
import math
import threading
import time
from collections import Counter

from kb_assets.server.refusals import TooManyCalls

_WINDOW_SECONDS = 60


class RateLimit:
    """Counts calls for a minute and then starts again, so it holds only that minute's callers. Threads may share it."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._lock = threading.Lock()
        self._calls: Counter[bytes] = Counter()
        self._ends_at = -math.inf

    def count(self, caller: str) -> None:
        """Count one call, or refuse it. `caller` may be a token, so only its digest is kept."""
        key, now = hashlib.sha256(caller.encode()).digest(), time.monotonic()
        with self._lock:
            if now >= self._ends_at:
                self._calls, self._ends_at = Counter(), now + _WINDOW_SECONDS
            self._calls[key] += 1
            if self._calls[key] > self._per_minute:
                raise TooManyCalls(
                    f"That is over the limit of {self._per_minute:,} calls a minute. "
                    f"Try again in {math.ceil(self._ends_at - now)} seconds."
                )
