"""Manifests in any of the forms that a test may give them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from minikube_py.actions.apply import carry_out, plan
from minikube_py.actions.manifests.checks import locate
from minikube_py.actions.manifests.documents import BadManifests, Manifest, Mistake, ParsedManifests, parse_manifests
from minikube_py.actions.manifests.files import read_manifests
from minikube_py.api.encoding.codec import encode, to_dict
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import Object
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery

Part: TypeAlias = str | os.PathLike[str] | Json | Object
Source: TypeAlias = "Part | Iterable[Source]"


def parts(source: Source) -> Iterator[Part]:
    if isinstance(source, str | os.PathLike | dict | Object):
        yield source
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        for each in source:
            yield from parts(each)
    else:
        raise TypeError(f"manifests are a path, YAML text, a dict or a list of those, not {type(source).__name__}")


def read(source: Source) -> ParsedManifests:
    whole = ParsedManifests([], [])
    for manifests, mistakes, _ in map(_read, parts(source)):
        whole.manifests.extend(manifests)
        whole.mistakes.extend(mistakes)
    return whole


def is_text(source: str) -> bool:
    """Whether it is YAML and not a path. No manifest fits on one line without braces, and no path has a line break."""
    return "\n" in source or source.lstrip().startswith("{")


async def apply(client: Client, manifests: Sequence[Manifest], namespace: str) -> list[Json]:
    """Applies as `mkp apply` does. Raises `BadManifests` if any is refused."""
    planned = await plan(client, locate(manifests, await Discovery.load(client), namespace))
    changes = await carry_out(client, planned)
    if mistakes := [mistake for change in changes for mistake in change.mistakes]:
        raise BadManifests(mistakes)
    return [change.after for change in changes if change.after]


def _read(part: Part) -> ParsedManifests:
    if isinstance(part, Object):
        part = {"apiVersion": part.RESOURCE.api_version, "kind": part.RESOURCE.kind} | to_dict(part)
    if isinstance(part, dict):
        return parse_manifests(encode(part), "<dict>")
    if isinstance(part, str) and is_text(part):
        reading = parse_manifests(part.encode())
        return reading if any(reading) else ParsedManifests([], [Mistake("<text>", 0, "there are no objects in it")])
    return read_manifests([os.fspath(part)], recursive=True)
