"""How a component's process manages its memory."""

import ctypes
import gc
import sys

# Cached objects are many, long-lived and free of cycles, so frequent collections would only walk them in vain.
_GC_THRESHOLDS = (50_000, 20, 100)

# glibc's mallopt parameters.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_KEPT_BYTES = 8 * 1024 * 1024


def tune_memory() -> None:
    gc.set_threshold(*_GC_THRESHOLDS)
    gc.enable()
    # Left alone, glibc gives each large message's buffer back to the system, and the next one pays for every page.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_TRIM_THRESHOLD, _KEPT_BYTES)
        mallopt(_MMAP_THRESHOLD, _KEPT_BYTES // 2)
