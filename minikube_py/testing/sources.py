"""Manifests in any of the forms that a test may give them."""

import io
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

from minikube_py.actions.apply import ManifestChange, carry_out, plan
from minikube_py.actions.manifests import kustomize
from minikube_py.actions.manifests.checks import cautions, checked, locate
from minikube_py.actions.manifests.documents import BadManifests, Manifest, Mistake, ParsedManifests, manifests_in
from minikube_py.actions.manifests.files import read_source, requiring_objects
from minikube_py.api.encoding.codec import encode, to_dict
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import Object
from minikube_py.cluster.inprocess import InProcessCluster
from minikube_py.testing.models import ClientModel, to_manifest

Part: TypeAlias = str | os.PathLike[str] | Json | Object
Source: TypeAlias = "Part | ClientModel | Iterable[Source]"

__tracebackhide__ = True

_LONGEST_KEPT_BYTES = 64 * 1024


class ManifestWarning(UserWarning):
    """A warning that `mkp apply` would print: about a manifest's text, or from the API server."""


def parts(source: Source) -> Iterator[Part]:
    if isinstance(source, str | os.PathLike | Object):
        yield source
    elif isinstance(source, dict | ClientModel):
        yield to_manifest(source)
    elif isinstance(source, Iterable) and not isinstance(source, bytes | io.IOBase):
        for each in source:
            yield from parts(each)
    else:
        forms = "a path, YAML text, a dict, a client's model object or a list of those"
        raise TypeError(f"manifests are {forms}, not {type(source).__name__}")


def read(source: Source) -> list[Manifest]:
    """Reads and checks the manifests. Raises `BadManifests`."""
    found = [list(_read(part)) for part in parts(source)]
    _warn(each for of_part in found for each in cautions(ParsedManifests.of(of_part)))
    return checked(ParsedManifests.of([each for of_part in found for each in of_part]))


def is_text(source: str) -> bool:
    """Whether it is YAML and not a path. No manifest fits on one line without braces, and no path has a line break."""
    return "\n" in source or source.lstrip().startswith("{")


async def apply(cluster: InProcessCluster, manifests: Sequence[Manifest], namespace: str) -> list[ManifestChange]:
    """Applies as `mkp apply` does. Raises `BadManifests` if any is refused."""
    planned = await plan(cluster.client, locate(manifests, await cluster.discovery(), namespace))
    changes = await carry_out(cluster.client, planned)
    if mistakes := [mistake for change in changes for mistake in change.mistakes]:
        raise BadManifests(mistakes)
    return changes


def pass_on_warnings(changes: Iterable[ManifestChange]) -> None:
    _warn(change.manifest.mistake((), text) for change in changes for text in change.warnings)


def _warn(found: Iterable[Mistake]) -> None:
    for each in found:
        warnings.warn(str(each), ManifestWarning, stacklevel=4)  # At the line that called `Cluster.apply`.


def _read(part: Part) -> Iterable[Manifest | Mistake]:
    if isinstance(part, Object):
        part = {"apiVersion": part.RESOURCE.api_version, "kind": part.RESOURCE.kind} | to_dict(part)
    if isinstance(part, dict):
        return manifests_in(encode(part), "<dict>")
    if isinstance(part, str) and is_text(part):
        return requiring_objects(_parse(part.encode(), "<text>"), "<text>")
    folder, name = os.path.split(path := os.fspath(part))
    if name in kustomize.FILE_NAMES and os.path.isfile(path):
        path = folder or "."
    return read_source(path, recursive=True, kustomized=bool(path) and kustomize.has_kustomization(path), parse=_parse)


def _parse(data: bytes, file: str) -> Iterator[Manifest | Mistake]:
    """Many tests apply the same YAML, which takes longer to parse than to apply. Nothing changes a `Manifest`."""
    return iter(_parsed(data, file)) if len(data) <= _LONGEST_KEPT_BYTES else manifests_in(data, file)


@lru_cache(maxsize=128)
def _parsed(data: bytes, file: str) -> tuple[Manifest | Mistake, ...]:
    return tuple(manifests_in(data, file))
