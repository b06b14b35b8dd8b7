"""Reads the manifests of one release. A mistake in one document does not keep the others from being checked."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from minikube_py.actions.manifests.checks import conformed
from minikube_py.actions.manifests.documents import BadManifests, Manifest, Mistake, ParsedManifests, manifests_in
from minikube_py.actions.manifests.files import STDIN, read_source

_DOCUMENT_START = re.compile(r"^(?=\ufeff?---(?:\s|$))", re.MULTILINE)
_SOURCE = re.compile(r"(?:\ufeff?---\s*\n)?# Source: *(\S.*?)\r?\n")


@dataclass
class Release:
    """The manifests that are installed together."""

    manifests: list[Manifest] = field(default_factory=list)  # Without their nulls and unknown fields.
    mistakes: list[Mistake] = field(default_factory=list)
    cautions: list[Mistake] = field(default_factory=list)
    misfits: list[Manifest] = field(default_factory=list)  # Those of the manifests that do not fit their schema.
    unreadable: list[str] = field(default_factory=list)  # The text of each document that is no object.
    is_chart: bool = False  # Whether `helm template` printed them.


def read_release(sources: Sequence[str], *, recursive: bool = False, kustomized: bool = False) -> Release:
    """Raises `BadManifests` if a source cannot be read at all."""
    release = Release()

    def parse(data: bytes, file: str) -> Iterator[Manifest | Mistake]:
        return _parse(data, file, release)

    found = [each for source in dict.fromkeys(sources) for each in read_source(source, recursive, kustomized, parse)]
    manifests, release.mistakes, cautions = ParsedManifests.of(found)
    if whole := [each for each in release.mistakes if not each.line]:
        raise BadManifests(whole)
    release.cautions += cautions
    for manifest in manifests:
        fitted, mistakes = conformed(manifest)
        release.manifests.append(fitted)
        release.mistakes += mistakes
        release.misfits += [fitted] * bool(mistakes)
    return release


def _parse(data: bytes, file: str, release: Release) -> Iterator[Manifest | Mistake]:
    found = list(manifests_in(data, file))
    documents = _documents(data.decode(json.detect_encoding(data), errors="replace"))
    # The limit on aliases is for a whole file, and so is its encoding.
    mistakes = [each for each in found if type(each) is Mistake and not re.match("aliases|the byte", each.problem)]
    if mistakes:
        found = []
        for lines_before, text in documents:
            in_document = list(manifests_in(text.encode(), file))
            release.unreadable += [text] * any(type(each) is Mistake for each in in_document)
            found += (_moved(each, file, lines_before) for each in in_document)
    sources = [_SOURCE.match(text) for _, text in documents]
    release.is_chart |= any(sources)
    starts = [lines_before for lines_before, _ in documents]
    for each in found:
        at = bisect_right(starts, (each.place.line if isinstance(each, Manifest) else each.line) - 1) - 1
        if file == STDIN and (source := sources[at]):
            yield _moved(each, source[1], -starts[at] - source[0].count("\n"))
        else:
            yield each


def _documents(text: str) -> list[tuple[int, str]]:
    """The text of each document, with the number of lines before it."""
    documents, lines = [], 0
    for start, end in pairwise([0, *(each.start() for each in _DOCUMENT_START.finditer(text)), len(text)]):
        documents.append((lines, text[start:end]))
        lines += text.count("\n", start, end)
    return documents


def _moved(found: Manifest | Mistake, file: str, lines: int) -> Manifest | Mistake:
    if isinstance(found, Manifest):
        return replace(found, file=file, place=found.place.moved(lines))
    problem = re.sub(r"(?<=\bline )\d+", lambda line: str(int(line[0]) + lines), found.problem)
    return found._replace(file=file, line=max(found.line + lines, 1), problem=problem)
