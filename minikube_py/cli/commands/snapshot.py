"""`mkp snapshot`."""

import tempfile

import click

from minikube_py.actions.clock import cluster_time, read_clock
from minikube_py.actions.manifests.documents import BadManifests, Mistake
from minikube_py.actions.snapshot.file import read_snapshot, write_snapshot
from minikube_py.actions.snapshot.loading import restore
from minikube_py.actions.snapshot.planning import plan_load, shown
from minikube_py.actions.snapshot.saving import download, objects_to_save
from minikube_py.api.meta.times import Time, format_age, time_of_second
from minikube_py.cli.arguments.files import reading_from
from minikube_py.cli.arguments.options import target_options
from minikube_py.cli.arguments.parsing import CommandGroup
from minikube_py.cli.arguments.target import cluster_command
from minikube_py.cli.output.terminal import plain, say
from minikube_py.client import Client

_MOST_LISTED = 20
_TOLERATED_LEAD_SECONDS = 5
_EDITED = "it has been edited, so objects are checked as new ones; to load them as saved, remove the header's checksum"


@click.group(cls=CommandGroup)
@target_options
def snapshot(**forwarded: str | None) -> None:
    """Save a cluster's objects to a file, or load them."""


@snapshot.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, readable=False))
@cluster_command
async def save(client: Client, file: str) -> None:
    """Write every object to FILE, or with - to standard output.

    The file holds the cluster's Secrets, so only you can read it.
    """
    if not file:
        raise click.UsageError("the file name is empty")
    with tempfile.TemporaryFile() as lines:
        try:
            await download(client, lines)
            time = time_of_second(int(await cluster_time(client)))
            with reading_from([]):
                count = write_snapshot(objects_to_save(lines), time, file)
        except ValueError as error:
            raise click.ClickException(f"nothing is saved: {error}") from None
    if file != "-":
        say(plain(f"Saved {_counted(count)} to {file}."))


@snapshot.command()
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
@click.option("--trust", is_flag=True, help="Also load what can run a program or call out, such as webhooks.")
@cluster_command
async def load(client: Client, file: str, trust: bool) -> None:
    """Add the objects in FILE to the cluster, with their UIDs, ages and statuses.

    FILE is a snapshot, or what `kubectl get -o yaml` printed. Either all of it is loaded or none. An object that
    the cluster has already is not set back: for that, load into a new cluster.

    \b
      mkp snapshot load before.yaml
      kubectl get all,cm -o yaml | mkp snapshot load -
    """
    with reading_from([file]):
        contents = read_snapshot(file)
    now = (await read_clock(client)).now
    if contents.saved_at and (lead := contents.saved_at - now) > _TOLERATED_LEAD_SECONDS:
        raise click.ClickException(
            f"the snapshot's time is {format_age(lead)} ahead of this cluster's, so its pods have not started yet. "
            f"Catch up first, on a --single-process cluster: mkp clock advance {lead:.0f}s"
        )
    plan = await plan_load(client, contents, Time.at(now), trust=trust)
    try:
        notes = await restore(client, plan.objects)
    except BadManifests as error:
        raise BadManifests([*error.mistakes, *[Mistake(file, 0, _EDITED)] * contents.is_edited]) from None
    say(f"Loaded {_counted(len(plan.objects.targets))}.")
    _list("Kept as the cluster has them", [shown(each) for each in plan.kept])
    _list("Made, since the file needs them and lacks them", [shown(each) for each in plan.placeholders])
    _list("Loaded without an owner that is missing", [f"{shown(each)}: {owner}" for each, owner in plan.orphans])
    _list("Given new addresses, since theirs are taken or out of range", [shown(each) for each in notes.readdressed])
    _list("Loaded as saved, though they would be refused if they were new", [shown(each) for each in notes.outdated])
    _list("Loaded without the fields that the cluster's own definition lacks", [shown(each) for each in notes.pruned])
    left_out = [str(each) for each in plan.left_out]
    _list("Left out, unless you load with --trust", left_out, most=len(left_out))


def _counted(count: int) -> str:
    return f"{count} object{'s' * (count != 1)}"


def _list(heading: str, lines: list[str], most: int = _MOST_LISTED) -> None:
    if lines:
        rest = [f"and {len(lines) - most} more"] if len(lines) > most else []
        say("\n  ".join([f"{heading}:", *map(plain, lines[:most]), *rest]))
