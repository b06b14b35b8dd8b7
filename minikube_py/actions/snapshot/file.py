"""The snapshot file: a header, and then one YAML document an object. It is written and read a piece at a time."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple
from zlib import crc32

from minikube_py.actions.manifests.checks import checked
from minikube_py.actions.manifests.documents import (
    BadManifests,
    Manifest,
    Mistake,
    ParsedManifests,
    objects_in,
    requiring_names,
)
from minikube_py.actions.manifests.files import MAX_FILE_BYTES, read_manifests
from minikube_py.actions.snapshot.spool import Spool
from minikube_py.api.encoding.codec import encode, parse
from minikube_py.api.encoding.conform import conform
from minikube_py.api.encoding.schema import schema_named
from minikube_py.api.encoding.yaml import YamlError, dump, load_documents
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.times import Time
from minikube_py.api.rules.snapshots import MAX_SNAPSHOT_BYTES, MAX_SNAPSHOT_OBJECTS
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.durable import sync_folder

FORMAT = 1
_HEADER = {"apiVersion": "mkp.local/v1", "kind": "Snapshot"}
_SEPARATOR = b"---\n"
_PIECE_BYTES = 128 * 1024  # Documents are parsed in runs of about this size.
_MOST_MISTAKES = 100
_DOCUMENT_START = re.compile(rb"(?:\xef\xbb\xbf)?---(?:\s|$)")


class Contents(NamedTuple):
    manifests: Spool
    saved_at: float | None  # None if mkp did not write it.
    is_edited: bool = False  # Since mkp wrote it, as far as its checksum tells.


def write_snapshot(objects: Iterable[Json], time: Time, destination: str) -> int:
    """Writes the file atomically, and returns the object count. Raises `ValueError` past the limits of `load`."""
    count = size = checksum = 0
    with tempfile.TemporaryFile() as documents:
        for count, obj in enumerate(objects, 1):
            text = _SEPARATOR + dump(_with_folded_fields(obj)).encode()
            if len(text) > MAX_FILE_BYTES - _PIECE_BYTES:
                raise ValueError(f"{obj['kind']}/{obj['metadata']['name']} is too large as YAML to be loaded again")
            size, checksum = size + documents.write(text), crc32(text, checksum)
            check_limits(count, size + _PIECE_BYTES)
        header = _HEADER | {"metadata": {"name": "snapshot"}, "format": FORMAT, "time": str(time), "objects": count}
        documents.seek(0)
        with _replacing(destination) as stream:
            stream.write((dump(header) + dump({"checksum": checksum})).encode())
            shutil.copyfileobj(documents, stream)
    return count


def check_limits(count: int, size: int) -> None:
    if count > MAX_SNAPSHOT_OBJECTS:
        raise ValueError(f"a snapshot holds at most {MAX_SNAPSHOT_OBJECTS:,} objects")
    if size > MAX_SNAPSHOT_BYTES:
        raise ValueError(f"a snapshot is at most {MAX_SNAPSHOT_BYTES >> 30} GiB")


@contextmanager
def _replacing(destination: str) -> Iterator[IO[bytes]]:
    """Opens a stream that replaces the file atomically. Only its owner can read the result."""
    if destination == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if (path := Path(destination)).exists() and not path.is_file():  # A pipe or a device is never replaced.
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    try:
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".snapshot-")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with open(descriptor, "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
        with suppress(PermissionError):  # A folder can be writable without being readable.
            sync_folder(path.parent)
    finally:
        Path(draft).unlink(missing_ok=True)


def read_snapshot(source: str) -> Contents:
    """Reads a snapshot, or the output of `kubectl get -o yaml`. Raises `BadManifests`."""
    reader, manifests = _Reader(source), Spool()
    headers: list[Manifest] = []
    mistakes: list[Mistake] = []
    count = 0
    for found in reader:
        if isinstance(found, Mistake):
            mistakes.append(found)
        elif _HEADER.items() <= found.body.items():
            headers.append(found)
            if refusals := list(_header_mistakes(headers)):
                raise BadManifests(refusals)
        else:
            reader.check_limits(count := count + 1, 0)
            try:
                manifests.append(well_formed(found))
            except BadManifests as error:
                mistakes += error.mistakes
        if len(mistakes) >= _MOST_MISTAKES:
            raise BadManifests(mistakes)
    if headers and reader.is_whole and (promised := headers[0].body.get("objects", count)) != count:
        problem = (
            f"{promised} were saved, but {count} follow; if the file is edited and not cut short, remove this line"
        )
        raise BadManifests([headers[0].mistake(("objects",), problem)])
    if mistakes or not (headers or count):
        raise BadManifests(mistakes or [Mistake(reader.name, 0, "there are no objects in it")])
    if not headers:
        return Contents(manifests, None)
    is_edited = headers[0].body.get("checksum", reader.checksum) != reader.checksum
    return Contents(manifests, _time_of(headers[0]), is_edited)


class _Reader:
    """The objects and mistakes in a file, or on standard input."""

    def __init__(self, source: str) -> None:
        self.name = "<stdin>" if source == "-" else source
        self.checksum = 0  # Of all that follows the first document, whatever its line ends.
        self.is_whole = True
        self._source = source

    def __iter__(self) -> Iterator[Manifest | Mistake]:
        with ExitStack() as stack:
            try:
                stream = sys.stdin.buffer if self._source == "-" else stack.enter_context(open(self._source, "rb"))
            except (OSError, AttributeError):  # A folder is read whole, and anything else gets its explanation there.
                manifests, mistakes, _ = read_manifests([self._source])
                yield from mistakes
                yield from manifests
                return
            with suppress(OSError):
                self.check_limits(0, os.fstat(stream.fileno()).st_size)
            for lines_before, piece in self._pieces(stream):
                try:
                    documents = load_documents(piece)
                except YamlError as error:
                    self.is_whole = False
                    yield Mistake(self.name, error.line + lines_before, error.problem)
                    return
                for value, place_in_piece in documents:
                    place = place_in_piece.moved(lines_before) if lines_before else place_in_piece
                    match value:
                        case {"apiVersion": str(), "kind": str(), "metadata": {"name": str(), "uid": str()}}:
                            yield Manifest(value, self.name, place)  # Even if its kind and fields look like a list's.
                        case _:
                            yield from requiring_names(objects_in(value, self.name, place))

    def check_limits(self, count: int, size: int) -> None:
        try:
            check_limits(count, size)
        except ValueError as error:
            raise BadManifests([Mistake(self.name, 0, str(error))]) from None

    def _pieces(self, stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
        """Runs of whole documents, each with the number of lines before it."""
        piece, lines_before, size, last, is_past_header = bytearray(), 0, 0, b"", False
        for number, line in enumerate(iter(partial(stream.readline, MAX_FILE_BYTES + 1), b""), 1):
            starts_document = b"---" in line[:6] and number > 1 and _DOCUMENT_START.match(line)
            if is_past_header := is_past_header or bool(starts_document):
                self.checksum = crc32(line.replace(b"\r\n", b"\n"), self.checksum)
            if starts_document and len(piece) > _PIECE_BYTES and not last.startswith(b"%"):
                self.check_limits(0, size := size + len(piece))
                yield lines_before, bytes(piece)
                piece, lines_before = bytearray(), number - 1
                line = b"\n" if line.strip() == b"---" else line  # JSON is known by how the piece starts.
            piece += (last := line)
            if len(piece) > MAX_FILE_BYTES:
                problem = f"one document is at most {MAX_FILE_BYTES >> 20} MiB; put --- between its objects"
                raise BadManifests([Mistake(self.name, lines_before + 1, problem)])
        yield lines_before, bytes(piece)


def well_formed(manifest: Manifest) -> Manifest:
    """Checks a manifest's fields, or only its metadata for a custom kind. Raises `BadManifests`."""
    _unfold_fields(manifest.body)
    [fitted] = checked(ParsedManifests([manifest], []))
    if fitted is manifest:
        manifest.body["metadata"], misfits = conform(manifest.body["metadata"], schema_named(ObjectMeta.SCHEMA))
        if misfits:
            raise BadManifests(manifest.mistake(("metadata", *each.path), each.problem) for each in misfits)
    return fitted


def _header_mistakes(headers: list[Manifest]) -> Iterator[Mistake]:
    header, *others = headers
    if others:
        yield others[0].mistake((), "this is a second snapshot; load one at a time")
    elif (found := header.body.get("format")) != FORMAT:
        yield header.mistake(("format",), f"this mkp reads format {FORMAT}, not {found}; a newer mkp may")
    elif isinstance(count := header.body.get("objects"), int) and count > MAX_SNAPSHOT_OBJECTS:
        yield header.mistake(("objects",), f"a snapshot holds at most {MAX_SNAPSHOT_OBJECTS:,} objects")


def _time_of(header: Manifest) -> float:
    try:
        return Time(str(header.body.get("time"))).epoch
    except ValueError:
        raise BadManifests([header.mistake(("time",), "expected a time such as 2026-01-31T12:00:00Z")]) from None


def _with_folded_fields(obj: Json) -> Json:
    """Writes each managedFields set as one line of JSON. The next apply needs them, but they would bury the rest."""
    metadata = {key: value for key, value in obj["metadata"].items() if key != "resourceVersion"}
    if managers := metadata.get("managedFields"):
        metadata["managedFields"] = [each | {"fieldsV1": encode(each.get("fieldsV1")).decode()} for each in managers]
    return obj | {"metadata": metadata}


def _unfold_fields(obj: Json) -> None:
    managers = obj["metadata"].get("managedFields")
    for entry in managers if isinstance(managers, list) else ():
        if isinstance(entry, dict) and isinstance(folded := entry.get("fieldsV1"), str):
            with suppress(ValueError):  # The check of the fields then points at it.
                entry["fieldsV1"] = parse(folded.encode())
