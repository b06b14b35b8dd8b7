"""How a component's process manages its memory."""

import gc

# Cached objects are many, long-lived and free of cycles, so frequent collections would only walk them in vain.
_GC_THRESHOLDS = (50_000, 20, 100)
_LARGE_MESSAGE_BYTES = 4 * 1024 * 1024


def tune_memory() -> None:
    gc.set_threshold(*_GC_THRESHOLDS)
    gc.enable()
    # glibc gives a freed buffer back to the system, so that the next one pays for every page, unless it has seen a
    # larger one freed (mallopt(3), M_MMAP_THRESHOLD). This one is never touched, so it costs nothing.
    bytes(_LARGE_MESSAGE_BYTES)
