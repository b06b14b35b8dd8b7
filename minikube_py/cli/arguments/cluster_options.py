"""The options that `mkp up` shares with the commands that run one component."""

import os
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any

import click

from minikube_py.cli.arguments.options import stacked, whole
from minikube_py.cluster.config import LOCAL_STORE, ServerOptions, StoreTls

processes_option = click.option(
    "--allow-processes",
    is_flag=True,
    help="Let pods run programs on this machine, as you: by a PodBehavior's `run`, or with "
    "`runtimeClassName: process`. It is no sandbox.",
)
port_option = click.option(
    "--port", type=whole(0, 65535), metavar="P", help="The HTTPS port. [default: as last time, or a free one]"
)


def _store(text: str) -> str:
    """Normalises the value of `--store`, so that two spellings compare equal."""
    from minikube_py.store.etcd.address import Address

    return text if text == LOCAL_STORE else str(Address.parse(text))


def _address(text: str) -> str:
    address = ip_address(text)
    if address.version != 4 or address.is_unspecified or address.is_multicast:
        raise ValueError(f"{text} is not one IPv4 address at which clients could reach this machine")
    return str(address)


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


_PEM_FILE = click.Path(exists=True, dir_okay=False)
apiserver_options = stacked(
    click.option(
        "--webhook-service",
        "services",
        multiple=True,
        callback=_webhook_services,
        metavar="NS/NAME=127.0.0.1:PORT",
        help="Call this Service's webhooks there. Repeatable; 'none' clears. [default: as last time]",
    ),
    click.option(
        "--skip-simulated-webhooks/--no-skip-simulated-webhooks",
        "skip",
        default=None,
        help="Skip admission webhooks behind any other Service. [default: as last time, or no]",
    ),
    click.option(
        "--store",
        type=_store,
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
        type=_address,
        metavar="IP",
        help="Listen on this address of the machine. [default: as last time, or 127.0.0.1]",
    ),
)


def server_options(given: Mapping[str, Any]) -> ServerOptions:
    """Converts the values of `apiserver_options`.

    The TLS options are remembered together, so that a `--store` alone never turns TLS off.
    """
    files = [given["store_ca"], given["store_cert"], given["store_key"]]
    tls = StoreTls(*(os.path.abspath(each) if each else "" for each in files)) if any(files) else None
    return ServerOptions(
        given["services"], given["skip"], given["store"], tls, given["address"], given["adopt_store"] or None
    )
