"""Makes Python's garbage collector run less often while a test's cluster does.

With the default thresholds a cluster's objects are promoted to the oldest generation, and the full collections that
follow take a quarter of a short test.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

_ALLOCATIONS_A_COLLECTION = 100_000

_lock = Lock()
_users = 0
_thresholds = gc.get_threshold()


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """The thresholds are put back when the last of several overlapping blocks ends."""
    global _users, _thresholds
    with _lock:
        if not _users:
            _thresholds = gc.get_threshold()
            gc.set_threshold(_thresholds[0] and max(_thresholds[0], _ALLOCATIONS_A_COLLECTION))  # 0 means never.
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                gc.set_threshold(*_thresholds)
