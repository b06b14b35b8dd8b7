"""`mkp kubeconfig`: credentials for someone other than the administrator."""

from functools import partial

import click
from msgspec.structs import replace

from minikube_py.cli.arguments.folders import no_cluster, target_folder
from minikube_py.cli.arguments.options import dir_option
from minikube_py.cli.arguments.target import with_client
from minikube_py.client import Connection
from minikube_py.client.client import request_token
from minikube_py.client.copies import refuse_copy
from minikube_py.client.kubeconfig import render
from minikube_py.cluster.config import read_config
from minikube_py.cluster.folder import Folder
from minikube_py.cluster.prepare import anonymous_connection

_TOKEN_SECONDS = 365 * 24 * 3600
_LONGEST_NAME = 64  # In bytes. X.509 allows no more.


@click.command()
@dir_option
@click.option("--user", metavar="NAME", help="Be this user, by a client certificate.")
@click.option("--group", "groups", multiple=True, metavar="GROUP", help="Put the user in this group. Can be repeated.")
@click.option("--service-account", metavar="NS/NAME", help="Be this ServiceAccount, by a token.")
def kubeconfig(dir: str | None, user: str | None, groups: tuple[str, ...], service_account: str | None) -> None:
    """Print a kubeconfig for a user or a ServiceAccount.

    It has only the rights that roles and bindings give it, so you can test your RBAC with it.
    """
    if (user is None) == (service_account is None):
        raise click.UsageError("give either --user or --service-account")
    if groups and user is None:
        raise click.UsageError("--group goes with --user")
    folder = target_folder(dir)
    if not (folder.has_cluster() and folder.ca_key.exists()):
        raise no_cluster(folder.kubeconfig)
    refuse_copy(folder.kubeconfig)
    config = read_config(folder)
    cluster = anonymous_connection(folder, config)
    if user is not None:
        cluster = replace(cluster, rpc_certificate_address=config.rpc_certificate_address)
        connection = _as_user(cluster, folder, user, groups)
    else:
        connection = _as_account(cluster, folder, service_account or "")
    click.echo(render(connection, "mkp"), nl=False)


def _as_user(cluster: Connection, folder: Folder, user: str, groups: tuple[str, ...]) -> Connection:
    from minikube_py.cluster.certificates import Pair, make_client_certificate

    if not 0 < len(user.encode()) <= _LONGEST_NAME:
        raise click.BadParameter(f"a certificate holds a name of 1 to {_LONGEST_NAME} bytes", param_hint="--user")
    if not all(groups):
        raise click.BadParameter("it is empty", param_hint="--group")
    pair = make_client_certificate(Pair(cluster.ca, folder.ca_key.read_bytes()), user, groups)
    return replace(cluster, client_certificate=pair.certificate, client_key=pair.key)


def _as_account(cluster: Connection, folder: Folder, account: str) -> Connection:
    namespace, _, name = account.partition("/")
    if not namespace or not name or "/" in name:
        raise click.BadParameter("write it as NAMESPACE/NAME", param_hint="--service-account")

    ask = partial(request_token, namespace=namespace, account=name, spec={"expirationSeconds": _TOKEN_SECONDS})
    return replace(cluster, namespace=namespace, token=with_client(ask, None, str(folder.path), namespace))
