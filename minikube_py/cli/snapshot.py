"""`mkp snapshot`."""

from collections.abc import Sequence
from pathlib import Path

import click

from minikube_py.api.times import Time, format_age
from minikube_py.cli.files import reading_from
from minikube_py.cli.options import target_options
from minikube_py.cli.shell import CommandGroup
from minikube_py.cli.target import cluster_command
from minikube_py.cli.terminal import plain, say, warn
from minikube_py.client import Client
from minikube_py.explain.clock import cluster_clock, read_clock
from minikube_py.explain.files import MAX_FILE_BYTES
from minikube_py.explain.snapshot.file import as_text, read_snapshot, write_privately
from minikube_py.explain.snapshot.loading import restore
from minikube_py.explain.snapshot.planning import plan_load, shown
from minikube_py.explain.snapshot.saving import all_objects

_MOST_LISTED = 20
_TOLERATED_LEAD_SECONDS = 5


@click.group(cls=CommandGroup)
@target_options
def snapshot(**handed_on: str | None) -> None:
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
    objects = await all_objects(client)
    text = as_text(objects, (await cluster_clock(client)).timestamp())
    if file == "-":
        click.echo(text, nl=False)
    else:
        write_privately(Path(file), text)
        say(plain(f"Saved {_counted(objects)} to {file}."))
    if len(text.encode()) > MAX_FILE_BYTES:
        warn(f"warning: this is more than the {MAX_FILE_BYTES >> 20} MiB that `mkp snapshot load` takes.")


@snapshot.command()
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
@click.option("--trust", is_flag=True, help="Also load what can run a program or call out, such as webhooks.")
@cluster_command
async def load(client: Client, file: str, trust: bool) -> None:
    """Add the objects in FILE to the cluster, with their UIDs, ages and statuses.

    FILE is a snapshot, or what `kubectl get -o yaml` printed. Either all of it is loaded or none.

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
    readdressed = await restore(client, plan.objects)
    say(f"Loaded {_counted(plan.objects)}.")
    _list("Kept as the cluster has them", [shown(each) for each in plan.kept])
    _list("Made, since the file needs them and lacks them", [shown(each) for each in plan.stand_ins])
    _list("Loaded without an owner that is missing", [f"{shown(each)}: {owner}" for each, owner in plan.orphans])
    _list("Given new addresses, since theirs are taken or out of range", [shown(each) for each in readdressed])
    left_out = [f"{each.file}:{each.place.line}: {each.kind}/{each.name}: {why}" for each, why in plan.left_out]
    _list("Left out, unless you load with --trust", left_out, most=len(left_out))


def _counted(objects: Sequence[object]) -> str:
    return f"{len(objects)} object{'s' * (len(objects) != 1)}"


def _list(heading: str, lines: list[str], most: int = _MOST_LISTED) -> None:
    if lines:
        rest = [f"and {len(lines) - most} more"] if len(lines) > most else []
        say("\n  ".join([f"{heading}:", *map(plain, lines[:most]), *rest]))
