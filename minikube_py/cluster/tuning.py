"""How a component's process manages its memory and shares its interpreter."""

import gc
import sys

# Cached objects are many, long-lived and free of cycles, so frequent collections would only walk them in vain.
_GC_THRESHOLDS = (50_000, 20, 100)
_LARGE_MESSAGE_BYTES = 4 * 1024 * 1024
# The event loop waits this long for a busy thread after each system call. Python's own 5 ms add up to a stall.
_SWITCH_SECONDS = 0.001


def tune_memory() -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(*_GC_THRESHOLDS)
    gc.enable()
    # glibc gives a freed buffer back to the system, so that the next one pays for every page, unless it has seen a
    # larger one freed (mallopt(3), M_MMAP_THRESHOLD). This one is never touched, so it costs nothing.
    bytes(_LARGE_MESSAGE_BYTES)
