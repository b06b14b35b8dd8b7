"""`mkp watcher`."""

from collections.abc import Sequence

import click

from minikube_py.actions.manifests.checks import checked
from minikube_py.actions.manifests.documents import BadManifests
from minikube_py.actions.manifests.files import read_manifests
from minikube_py.api import Json, Time, from_dict
from minikube_py.api.addons.watchers_v1 import Interception, Watcher
from minikube_py.api.rules.watchers import ObjectChange, RuleError, compile_when
from minikube_py.cli.arguments.options import target_options
from minikube_py.cli.arguments.parsing import CommandGroup
from minikube_py.cli.arguments.target import cluster_command, with_client
from minikube_py.cli.output.terminal import plain, say, table
from minikube_py.client import Client
from minikube_py.explain import watchers
from minikube_py.explain.watchers import Occurrence, Preview

_MOST_ROWS = 50
_FILE = click.Path(allow_dash=True, readable=False)


@click.group(cls=CommandGroup)
@target_options
def watcher(**forwarded: str | None) -> None:
    """Try a Watcher's rule, or look into what it ran."""


@watcher.command("test")
@click.argument("file", type=_FILE)
@click.option("--before", type=_FILE, metavar="FILE", help="An object as it was. Alone, it stands for a deletion.")
@click.option("--after", type=_FILE, metavar="FILE", help="An object as it became. Alone, it stands for a creation.")
@target_options
def try_(
    file: str, before: str | None, after: str | None, kubeconfig: str | None, dir: str | None, namespace: str | None
) -> None:
    """Try the Watchers in FILE on the cluster's retained history, and run nothing.

    With --before or --after it tries that one change instead, and needs no cluster.

    \b
      mkp watcher test surge.yaml
      mkp watcher test surge.yaml --before old.yaml --after new.yaml
    """
    rules = _watchers_in(file)
    if before or after:
        change = ObjectChange.of(_object_in(before, namespace), _object_in(after, namespace))
        for rule in rules:
            say(plain(f"watcher/{rule.metadata.name}: {_match_result(rule, change)}"))
        return

    async def on_history(client: Client) -> None:
        for rule in rules:
            _show(rule, await watchers.preview(client, rule))

    with_client(on_history, kubeconfig, dir, namespace)


@watcher.command()
@click.argument("names", nargs=-1, required=True, metavar="INTERCEPTION...")
@cluster_command
async def rerun(client: Client, names: Sequence[str]) -> None:
    """Run an Interception again, with the runbook that its Watcher has now."""
    for name in (each.rpartition("/")[2] for each in names):
        await watchers.rerun(client, name)
        say(plain(f"interception.mkp.local/{name} runs again"))


@watcher.command()
@click.argument("name", metavar="INTERCEPTION")
@click.option("--all", "of_all_runs", is_flag=True, help="Of its earlier runs too.")
@cluster_command
async def logs(client: Client, name: str, of_all_runs: bool) -> None:
    """Print what the Job of an Interception has printed."""
    if text := await watchers.job_log(
        client, await client.get(Interception, name.rpartition("/")[2]), of_all_runs=of_all_runs
    ):
        say(text.removesuffix("\n").expandtabs())


def _watchers_in(file: str) -> list[Watcher]:
    rules = []
    for manifest in checked(read_manifests([file])):
        if (manifest.api_version, manifest.kind) == (Watcher.RESOURCE.api_version, Watcher.RESOURCE.kind):
            rules.append(rule := from_dict(Watcher, manifest.body))
            try:
                compile_when(rule.spec.when)
            except RuleError as error:
                raise BadManifests([manifest.mistake(("spec", "when"), str(error))]) from None
    if not rules:
        raise click.ClickException(f"there is no Watcher in {plain(file)}")
    return rules


def _object_in(file: str | None, namespace: str | None) -> Json | None:
    if file is None:
        return None
    if len(manifests := checked(read_manifests([file]))) > 1:
        raise click.ClickException(f"{plain(file)} holds {len(manifests)} objects, and a change is about one")
    body = manifests[0].body
    return body | {"metadata": {"namespace": namespace} | body["metadata"]} if namespace else body


def _match_result(rule: Watcher, change: ObjectChange) -> str:
    kind = change.object["apiVersion"], change.object["kind"]
    if kind not in [(each.api_version, each.kind) for each in rule.spec.resources]:
        return f"no match: {kind[1]} in {kind[0]} is not among its resources"
    found = watchers.try_rule(rule, [Occurrence(change)])
    if found.errors:
        return f"no match: `when` fails: {found.errors[0][1]}"
    return f"{'match' if found.matches else 'no match'} ({change.action})"


def _show(rule: Watcher, found: Preview) -> None:
    counts = f"{len(found.matches)} of {found.examined} retained changes match"
    counts += f", and the cooldown drops {len(found.dropped)} more" * bool(found.dropped)
    say(plain(f"watcher/{rule.metadata.name}: {counts}"))
    if found.matches:
        rows = [(each.revision, Time.at(each.time), each.change.action, *_named(each)) for each in found.matches]
        say(table([("REVISION", "TIME", "ACTION", "NAMESPACE", "OBJECT"), *rows[-_MOST_ROWS:]]))
        if len(rows) > _MOST_ROWS:
            say(f"Those are the last {_MOST_ROWS}.")
    if found.errors:
        last, why = found.errors[-1]
        say(plain(f"`when` fails on {len(found.errors)}, last on {_named(last)[1]} at revision {last.revision}: {why}"))
    for note in found.notes:
        say(plain(note))


def _named(occurrence: Occurrence) -> tuple[str, str]:
    meta = occurrence.change.metadata
    return meta.get("namespace", "<none>"), f"{occurrence.change.object['kind']}/{meta['name']}"
