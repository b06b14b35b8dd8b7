"""`mkp envtest`."""

import os

import click

from minikube_py.cli.arguments.options import NODE_COUNT, controller_list
from minikube_py.cluster.envtest.assets import write_assets


@click.command()
@click.option(
    "--controllers",
    type=controller_list,
    default="",
    metavar="LIST",
    help="Also run these loops, as in '*'. [default: none]",
)
@click.option("--nodes", type=NODE_COUNT, default=0, metavar="N", help="Also simulate N nodes. [default: 0]")
def envtest(controllers: str, nodes: int) -> None:
    """Print a folder of programs for Go's envtest to start.

    \b
      KUBEBUILDER_ASSETS=$(mkp envtest) go test ./...
    """
    click.echo(os.fsencode(write_assets(controllers, nodes)))
