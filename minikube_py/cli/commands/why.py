"""`mkp why`."""

import click

from minikube_py.actions.clock import cluster_clock
from minikube_py.cli.arguments.options import all_namespaces_option
from minikube_py.cli.arguments.selection import Selection, selection_command
from minikube_py.cli.output.outcome import Outcome
from minikube_py.cli.output.terminal import plain, say
from minikube_py.client import Client
from minikube_py.explain import why as diagnosis


@click.command()
@selection_command(all_namespaces_option)
async def why(client: Client, selection: Selection) -> int:
    """Say what is wrong with an object, and how to fix it.

    It follows what the object owns or selects down to the root cause.

    \b
      mkp why deploy/web
      mkp why -f app.yaml
    """
    discovery, targets = await selection.resolve(client)
    outcome, facts = Outcome(client, targets), diagnosis.Facts(client, discovery, (await cluster_clock(client)).now())
    for target, obj in await outcome.objects():
        for line in (await diagnosis.why(facts, target.resource, obj)).lines():
            say(plain(line))
    return outcome.status
