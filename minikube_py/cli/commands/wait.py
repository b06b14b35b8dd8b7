"""`mkp wait`."""

import click

from minikube_py.actions.wait import WaitCondition, Waiter, parse_condition
from minikube_py.cli.arguments.options import all_namespaces_option, all_option, field_selector_option, timeout_option
from minikube_py.cli.arguments.selection import Selection, selection_command
from minikube_py.cli.output.terminal import if_slow, plain, say, still_waiting, warn
from minikube_py.client import Client


@click.command()
@click.option(
    "--for", "condition", type=parse_condition, required=True, metavar="CONDITION", help="What to wait for; see above."
)
@timeout_option("30s", "How long to wait; 0 looks only once.")
@selection_command(field_selector_option, all_option, all_namespaces_option)
async def wait(client: Client, selection: Selection, condition: WaitCondition, timeout: float) -> int:
    """Wait until objects meet a condition.

    \b
      mkp wait deploy/web --for condition=Available
      mkp wait pods -l app=web --for 'jsonpath={.status.phase}=Running'
      mkp wait secret/token --for create
      mkp wait pod/web --for delete
    """
    targets = await selection.targets(client)
    waiter = Waiter(client, condition, on_met=lambda target: say(f"{target} condition met"))
    with if_slow(lambda: still_waiting(list(waiter.unmet.items()))):
        unmet = await waiter.wait(targets, timeout)
    for target, obstacle in unmet.items():
        name = f"{target.resource.plural}/{target.name}".rstrip("/")
        warn(plain(f"error: timed out waiting for the condition on {name}: {obstacle}"))
    return 1 if unmet else 0
