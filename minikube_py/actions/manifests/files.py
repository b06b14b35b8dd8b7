"""Reads manifests from files, folders and standard input."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress

from minikube_py.actions.manifests import kustomize
from minikube_py.actions.manifests.documents import (
    FOR_KUSTOMIZE,
    Manifest,
    ManifestWarning,
    Mistake,
    ParsedManifests,
    manifests_in,
    requiring_names,
)
from minikube_py.api.encoding.suggestions import closest, did_you_mean

_SUFFIXES = (".yaml", ".yml", ".json")
MAX_FILE_BYTES = 64 * 1024 * 1024
STDIN = "<stdin>"

Parser = Callable[[bytes, str], Iterator[Manifest | Mistake]]

_FOR_OTHER_TOOLS = {
    "Chart.yaml": "this is a Helm chart; use: helm template FOLDER | mkp apply -f -",
    **dict.fromkeys(kustomize.FILE_NAMES, FOR_KUSTOMIZE),
}


def read_manifests(sources: Iterable[str], *, recursive: bool = False, kustomized: bool = False) -> ParsedManifests:
    """Reads each source: a file, a folder, or "-" for standard input. With `kustomized`, each is a kustomization."""
    found = (each for source in dict.fromkeys(sources) for each in read_source(source, recursive, kustomized))
    return ParsedManifests.of(list(requiring_names(found)))


def read_source(
    source: str, recursive: bool, kustomized: bool, parse: Parser = manifests_in
) -> list[Manifest | Mistake]:
    found = kustomize.build(source) if kustomized else _read_path(source, recursive, parse)
    return requiring_objects(found, _shown(source))


def requiring_objects(found: Iterable[Manifest | Mistake], source: str) -> list[Manifest | Mistake]:
    found = list(found)
    is_empty = all(isinstance(each, ManifestWarning) for each in found)
    return [*found, Mistake(source, 0, "there are no objects in it")] if is_empty else found


def _shown(source: str) -> str:
    return STDIN if source == "-" else source


def _read_path(source: str, recursive: bool, parse: Parser) -> Iterator[Manifest | Mistake]:
    if not source:
        yield Mistake('""', 0, "the file name is empty")
    elif re.match("https?://", source):
        yield Mistake(source, 0, "mkp does not download manifests; pipe it in with: curl -L URL | mkp apply -f -")
    elif source == "-" and sys.stdin is None:
        yield Mistake(_shown(source), 0, "standard input is closed; pipe the manifest in, or name its file")
    elif source != "-" and os.path.isdir(source):
        yield from _read_folder(source, recursive, parse)
    else:
        yield from _read_file(source, parse)


def _read_folder(folder: str, recursive: bool, parse: Parser) -> Iterator[Manifest | Mistake]:
    refusals: list[OSError] = []
    files: list[str] = []
    for parent, subfolders, names in os.walk(folder, onerror=refusals.append):
        subfolders[:] = [name for name in subfolders if recursive and not name.startswith(".")]
        if tool := next(filter(None, map(_FOR_OTHER_TOOLS.get, names)), None):
            yield Mistake(parent, 0, tool)
            return
        for name in sorted(names):
            if name.endswith(_SUFFIXES) and not name.startswith("."):
                files.append(os.path.join(parent, name))
            elif name.lower().removesuffix(".txt").endswith(_SUFFIXES):
                why = "it is hidden" if name.startswith(".") else "its name does not end in .yaml, .yml or .json"
                yield ManifestWarning(os.path.join(parent, name), 0, f"passed over, since {why}")
    yield from (Mistake(error.filename, 0, _reason(error)) for error in refusals)
    if not files and not refusals:
        hint = "" if recursive else " (-R looks in its subfolders too)"
        yield Mistake(folder, 0, f"there is no .yaml, .yml or .json file in this folder{hint}")
    for file in sorted(files, key=lambda file: file.split(os.sep)):
        yield from _read_file(file, parse)


def _read_file(file: str, parse: Parser) -> Iterator[Manifest | Mistake]:
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else open(file, "rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        hint = did_you_mean(_neighbour(file)) if isinstance(error, FileNotFoundError) else ""
        yield Mistake(_shown(file), 0, _reason(error) + hint)
        return
    if len(data) > MAX_FILE_BYTES:
        yield Mistake(_shown(file), 0, f"the file is larger than {MAX_FILE_BYTES >> 20} MiB")
    else:
        yield from parse(data, _shown(file))


def _neighbour(missing: str) -> str:
    folder, name = os.path.split(missing)
    with suppress(OSError):
        if near := closest(name, set(os.listdir(folder or ".")) - {name}, 0.8):
            return os.path.join(folder, near)
    return ""


def _reason(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
