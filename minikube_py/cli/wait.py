"""`mkp wait`."""

import click

from minikube_py.cli import selection
from minikube_py.cli.target import cluster_command
from minikube_py.cli.terminal import plain, say, warn
from minikube_py.client import Client
from minikube_py.explain.waiting import Waiter, parse_wish


@click.command()
@selection.words_argument
@click.option("--for", "condition", required=True, metavar="CONDITION", help="What to wait for; see above.")
@click.option("--timeout", type=selection.Duration(), default="30s", help="0 looks only once. [default: 30s]")
@selection.selector_option
@selection.field_selector_option
@selection.all_option
@selection.all_namespaces_option
@cluster_command
async def wait(
    client: Client,
    words: tuple[str, ...],
    condition: str,
    timeout: float,
    selector: str,
    field_selector: str,
    everything: bool,
    all_namespaces: bool,
) -> int:
    """Wait until objects meet a condition.

    \b
      mkp wait deploy/web --for condition=Available
      mkp wait pods -l app=web --for 'jsonpath={.status.phase}=Running'
      mkp wait secret/token --for create
      mkp wait pod/web --for delete
    """
    wish = parse_wish(condition)
    targets = await selection.select(client, words, selector, field_selector, all_namespaces=all_namespaces)
    selection.require_choice(targets, everything)
    unmet = await Waiter(client, wish, on_met=lambda target: say(f"{target} condition met")).wait(targets, timeout)
    for target, obstacle in unmet.items():
        subject = f"{target.resource.plural}/{target.name}".rstrip("/")
        warn(plain(f"error: timed out waiting for the condition on {subject}: {obstacle}"))
    return 1 if unmet else 0
