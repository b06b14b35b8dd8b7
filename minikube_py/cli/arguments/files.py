"""Reading the manifests that `-f` or `-k` names."""

import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import click

from minikube_py.actions.manifests.checks import cautions, checked, locate
from minikube_py.actions.manifests.documents import BadManifests, Manifest
from minikube_py.actions.manifests.files import read_manifests
from minikube_py.actions.targets import Target
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.selectors import Selector
from minikube_py.cli.arguments.target import given_namespace
from minikube_py.cli.output.terminal import plain, warn
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery

_MOST_CAUTIONS = 20
_WAKE_SECONDS = 0.2
# Lets a command accept stray arguments, so that `load` can report a missing -f.
TOLERATING_ARGUMENTS = {"allow_extra_args": True}


async def load(
    client: Client, sources: Sequence[str], kustomization: str | None, recursive: bool, *, check_fields: bool = True
) -> tuple[Discovery, list[tuple[Target, Manifest]]]:
    """Reads and checks the manifests before the first request, and then finds the resource of each."""
    sources = chosen_sources(sources, kustomization, recursive)
    with reading_from(sources):
        reading = read_manifests(sources, recursive=recursive, kustomized=bool(kustomization))
        for caution in cautions(reading)[:_MOST_CAUTIONS]:
            warn(plain(f"Warning: {caution}"))
        if reading.mistakes and not check_fields:
            raise BadManifests(reading.mistakes)
        manifests = checked(reading) if check_fields else reading.manifests
    discovery = await Discovery.load(client)
    return discovery, locate(manifests, discovery, client.namespace, insist=given_namespace() is not None)


def chosen_sources(sources: Sequence[str], kustomization: str | None, recursive: bool) -> Sequence[str]:
    """What `-f` or `-k` names. Raises `UsageError` unless exactly one of them is given."""
    if strays := click.get_current_context().args:
        raise click.UsageError(
            f'unexpected argument "{strays[0]}": write -f before each file, or name their folder with -f'
        )
    if kustomization and (sources or recursive):
        raise click.UsageError("-k cannot be used with -f or -R")
    if not (sources := [kustomization] if kustomization else sources):
        raise click.UsageError("name the manifests with -f or -k")
    return sources


@contextmanager
def reading_from(sources: Sequence[str]) -> Iterator[None]:
    """Lets Ctrl-C end a read. asyncio acts on it only at an `await`, which a silent terminal or pipe never reaches."""
    with ExitStack() as undo:
        if callable(signal.getsignal(signal.SIGINT)) and threading.current_thread() is threading.main_thread():
            undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
            # A signal that comes just before the read, or to another thread, is handled only when the read is woken.
            undo.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, lambda *_: None))
            former = signal.setitimer(signal.ITIMER_REAL, _WAKE_SECONDS, _WAKE_SECONDS)
            undo.callback(signal.setitimer, signal.ITIMER_REAL, *former)
        if "-" in sources and sys.stdin and sys.stdin.isatty():
            warn("Reading manifests from the terminal. End them with Ctrl-D.")
        yield


def selected(located: list[tuple[Target, Manifest]], selector: str) -> list[tuple[Target, Manifest]]:
    wanted = Selector.parse(selector)
    if chosen := [(target, manifest) for target, manifest in located if wanted.matches(_labels(manifest))]:
        return chosen
    raise click.ClickException(f'no object in the manifests matches "{plain(selector)}"')


def _labels(manifest: Manifest) -> Json:
    labels = manifest.body["metadata"].get("labels")
    return {key: str(value) for key, value in labels.items()} if isinstance(labels, dict) else {}
