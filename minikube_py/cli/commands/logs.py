"""`mkp logs`."""

import asyncio
import codecs
from collections.abc import Sequence
from contextlib import aclosing
from math import ceil

import click

from minikube_py.actions.logs import default_container, pods_of
from minikube_py.actions.targets import fetch, parse_targets
from minikube_py.api.types.core_v1 import Pod
from minikube_py.cli.arguments.options import duration
from minikube_py.cli.arguments.target import cluster_command
from minikube_py.cli.output.terminal import plain, warn
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery


@click.command()
@click.argument("source", required=False, metavar="[POD | TYPE/NAME]")
@click.option("-c", "--container", default="", metavar="NAME", help="The container, if not the pod's first.")
@click.option("--all-containers", is_flag=True, help="Every container of the pod.")
@click.option("-l", "--selector", default="", metavar="LABELS", help="Every pod with these labels.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the container ends.")
@click.option("-p", "--previous", is_flag=True, help="The run before the latest restart.")
@click.option("--tail", type=int, default=-1, metavar="N", help="Only the last N lines.")
@click.option("--since", type=duration, metavar="DURATION", help="Only lines newer than this, as in 5m.")
@click.option("--timestamps", is_flag=True, help="Begin each line with its time.")
@click.option("--prefix", is_flag=True, help="Begin each line with its pod and container.")
@cluster_command
async def logs(
    client: Client,
    source: str | None,
    container: str,
    all_containers: bool,
    selector: str,
    tail: int,
    since: float | None,
    prefix: bool,
    **switches: bool,
) -> None:
    """Print a container's log. For a workload or a Service, that of one of its pods.

    \b
      mkp logs web-7d4b9c-x2k4p --previous
      mkp logs deploy/web -f
    """
    if bool(source) == bool(selector):
        raise click.UsageError("give a pod, a TYPE/NAME, or a selector with -l")
    options = {name: "true" for name, is_on in switches.items() if is_on}
    if tail >= 0:
        options["tailLines"] = str(tail)
    if since is not None:
        options["sinceSeconds"] = str(ceil(since))
    pods = [await _pod_of(client, source)] if source else (await client.list(Pod, label_selector=selector)).items
    if not pods:
        warn(f"No resources found in {client.namespace} namespace.")
    sources = [(pod, name) for pod in pods for name in _containers(pod, container, all_containers)]
    # Followed logs do not end, so they are read concurrently.
    for together in [sources] if switches["follow"] else [[each] for each in sources]:
        await asyncio.gather(*(_print(client, pod, options | {"container": name}, prefix) for pod, name in together))


async def _pod_of(client: Client, source: str) -> Pod:
    words = [source] if "/" in source else ["pods", source]
    [target] = parse_targets(await Discovery.load(client), words, client.namespace)
    [obj] = await fetch(client, target)
    pods = await pods_of(client, target, obj)
    if len(pods) > 1:
        warn(f"Found {len(pods)} pods, using pod/{pods[0].metadata.name}")
    return pods[0]


def _containers(pod: Pod, wanted: str, everything: bool) -> Sequence[str]:
    if everything:
        return [each.name for each in (*pod.spec.init_containers, *pod.spec.containers)]
    return [wanted or default_container(pod)]


async def _print(client: Client, pod: Pod, options: dict[str, str], prefixed: bool) -> None:
    prefix = f"[pod/{pod.metadata.name}/{options['container']}] " if prefixed else ""
    request = client.request("get", Pod, name=pod.metadata.name, subresource="log", parameters=options)
    decoder, unfinished = codecs.getincrementaldecoder("utf-8")("backslashreplace"), ""

    def show(line: str) -> None:
        click.echo(prefix + "\t".join(map(plain, line.split("\t"))))

    async with aclosing(client.transport.stream(request)) as pieces:
        async for piece in pieces:
            *lines, unfinished = (unfinished + decoder.decode(piece)).split("\n")
            for line in lines:
                show(line)
    if unfinished:
        show(unfinished)
