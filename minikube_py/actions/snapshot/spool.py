"""A list of manifests that is kept in a temporary file, since a large cluster's would not fit in memory."""

import os
import tempfile
import weakref
from array import array
from collections.abc import Iterator

import msgspec

from minikube_py.actions.manifests.documents import Manifest

_decode = msgspec.msgpack.Decoder(Manifest).decode


class Spool:
    """A list of manifests in an unnamed temporary file. Each read returns a copy."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._ends = array("q", [0])
        weakref.finalize(self, self._file.close)

    def append(self, manifest: Manifest) -> None:
        self._ends.append(self._ends[-1] + self._file.write(msgspec.msgpack.encode(manifest)))

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, index: int) -> Manifest:
        self._file.flush()
        start, end = self._ends[index : index + 2]
        return _decode(os.pread(self._file.fileno(), end - start, start))

    def __iter__(self) -> Iterator[Manifest]:
        return map(self.__getitem__, range(len(self)))
