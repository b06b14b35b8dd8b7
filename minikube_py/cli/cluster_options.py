"""The options that say where an API server keeps its data, and where it listens."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from minikube_py.cluster import sharing
from minikube_py.cluster.config import ServerOptions, StoreTls

F = TypeVar("F", bound=Callable[..., Any])

_PEM_FILE = click.Path(exists=True, dir_okay=False)
_OPTIONS = (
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
        "--address",
        type=sharing.address_option,
        metavar="IP",
        help="Listen on this address of the machine. [default: as last time, or 127.0.0.1]",
    ),
)


def store_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def server_options(services: dict[str, str] | None, skip: bool | None, **given: str | None) -> ServerOptions:
    """The TLS options are remembered together, so that a `--store` alone never turns TLS off."""
    files = [given["store_ca"], given["store_cert"], given["store_key"]]
    tls = StoreTls(*(os.path.abspath(each) if each else "" for each in files)) if any(files) else None
    return ServerOptions(services, skip, given["store"], tls, given["address"])
