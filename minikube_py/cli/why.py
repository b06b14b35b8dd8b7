"""`mkp why`."""

import click

from minikube_py.cli.selection import Outcome, Selection, all_namespaces_option, report_none_found, selection_command
from minikube_py.cli.terminal import plain, say
from minikube_py.client import Client
from minikube_py.explain import why as inquiry
from minikube_py.explain.clock import cluster_clock


@click.command()
@selection_command(all_namespaces_option)
async def why(client: Client, selection: Selection) -> int:
    """Say what is wrong with an object, and what would mend it.

    It follows what the object owns or selects down to the root cause.

    \b
      mkp why deploy/web
      mkp why -f app.yaml
    """
    discovery, targets = await selection.resolve(client)
    outcome, facts = Outcome(), inquiry.Facts(client, discovery, (await cluster_clock(client)).now())
    objects = await outcome.objects(client, targets)
    if not objects and not outcome.status:
        report_none_found(targets)
    for target, obj in objects:
        for line in (await inquiry.why(facts, target.resource, obj)).lines():
            say(plain(line))
    return outcome.status
