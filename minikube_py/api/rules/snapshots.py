"""The limits of a snapshot, which `save`, `load` and the API server share."""

MAX_SNAPSHOT_BYTES = 4 * 1024**3  # A pod takes about 9 KB.
MAX_SNAPSHOT_OBJECTS = 1_000_000
