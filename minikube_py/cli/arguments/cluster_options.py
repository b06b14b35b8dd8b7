"""The options that `mkp up` shares with the commands that run one component."""

import os
from collections.abc import Mapping
from typing import Any

import click

from minikube_py.cli.arguments.options import stacked, whole
from minikube_py.cluster import sharing
from minikube_py.cluster.config import ServerOptions, StoreTls

NODE_COUNT = whole(0, 5000)

processes_option = click.option(
    "--allow-processes",
    is_flag=True,
    help="Let pods with `runtimeClassName: process` run programs on this machine, as you. It is no sandbox.",
)
port_option = click.option(
    "--port", type=whole(0, 65535), metavar="P", help="The HTTPS port. [default: as last time, or a free one]"
)


def _webhook_services(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    if given in ((), ("none",)):
        return {} if given else None
    from minikube_py.apiserver.settings import check_webhook_service

    pairs = [each.partition("=")[::2] for each in given]
    try:
        for service, address in pairs:
            check_webhook_service(service, address)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    return dict(pairs)


_webhook_service_option = click.option(
    "--webhook-service",
    "services",
    multiple=True,
    callback=_webhook_services,
    metavar="NS/NAME=127.0.0.1:PORT",
    help="Call this Service's webhooks there. Repeatable; 'none' clears. [default: as last time]",
)
_skip_webhooks_option = click.option(
    "--skip-simulated-webhooks/--no-skip-simulated-webhooks",
    "skip",
    default=None,
    help="Pass over admission webhooks behind any other Service. [default: as last time, or no]",
)


_PEM_FILE = click.Path(exists=True, dir_okay=False)
apiserver_options = stacked(
    _webhook_service_option,
    _skip_webhooks_option,
    click.option(
        "--store",
        type=sharing.store_option,
        metavar="URL",
        help="'local', or etcd://HOST:PORT[,...][/PREFIX]. [default: as last time, or local]",
    ),
    click.option("--store-ca", type=_PEM_FILE, metavar="FILE", help="Speak TLS to etcd, and trust this authority."),
    click.option("--store-cert", type=_PEM_FILE, metavar="FILE", help="The client certificate to show to etcd."),
    click.option("--store-key", type=_PEM_FILE, metavar="FILE", help="The key of that certificate."),
    click.option(
        "--adopt-store", is_flag=True, help="Take over the objects in etcd of a cluster whose folder is lost."
    ),
    click.option(
        "--address",
        type=sharing.address_option,
        metavar="IP",
        help="Listen on this address of the machine. [default: as last time, or 127.0.0.1]",
    ),
)


def server_options(given: Mapping[str, Any]) -> ServerOptions:
    """From the values of `apiserver_options`.

    The TLS options are remembered together, so that a `--store` alone never turns TLS off.
    """
    files = [given["store_ca"], given["store_cert"], given["store_key"]]
    tls = StoreTls(*(os.path.abspath(each) if each else "" for each in files)) if any(files) else None
    return ServerOptions(
        given["services"], given["skip"], given["store"], tls, given["address"], given["adopt_store"] or None
    )
