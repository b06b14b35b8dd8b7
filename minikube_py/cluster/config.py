"""The settings that a cluster keeps from one `mkp up` to the next."""

from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from minikube_py.cluster.folder import ClusterError, Folder

T = TypeVar("T")

DEFAULT_NODES = 3
LOCAL_STORE = "local"
LOOPBACK = "127.0.0.1"


class StoreTls(NamedTuple):
    """The paths of the PEM files for etcd. Without any, the connection is plaintext."""

    authority: str = ""
    certificate: str = ""
    key: str = ""


class Config(Struct, frozen=True, kw_only=True):
    nodes: int = DEFAULT_NODES
    allows_processes: bool = False  # Set again by each start.
    address: str = LOOPBACK
    port: int = 0  # The HTTPS port.
    port_is_chosen: bool = False  # The user chose the port, so mkp never picks another.
    rpc_port: int = 0
    rpc_certificate_port: int = 0
    webhook_services: dict[str, str] = {}
    skip_simulated_webhooks: bool = False
    store: str = LOCAL_STORE
    store_tls: StoreTls = StoreTls()
    adopts_store: bool = False  # Set again by each start.
    name: str = ""  # Tells this API server from the others, whatever its ports are.
    peers: dict[str, tuple[str, str]] = {}  # The other API servers' HTTPS and gRPC addresses, by name.

    @property
    def addresses(self) -> tuple[str, str]:
        return self.server, self.rpc_address

    @property
    def server(self) -> str:
        return f"https://{self.address}:{self.port}"

    @property
    def rpc_address(self) -> str:
        return f"{self.address}:{self.rpc_port}"

    @property
    def rpc_certificate_address(self) -> str:
        return f"{self.address}:{self.rpc_certificate_port}"


class ServerOptions(Struct, frozen=True):
    """The API server's command-line options. None leaves a setting as it was last time."""

    webhook_services: dict[str, str] | None = None
    skip_simulated_webhooks: bool | None = None
    store: str | None = None
    store_tls: StoreTls | None = None
    address: str | None = None
    adopts_store: bool | None = None

    def applied_to(self, config: Config) -> Config:
        return replace(config, **{name: value for name, value in asdict(self).items() if value is not None})


class Start(NamedTuple):
    """The options of one start. None leaves a setting as it was last time, and port 0 asks for a free one."""

    nodes: int | None = None
    port: int | None = None
    options: ServerOptions = ServerOptions()
    allow_processes: bool = False
    joining: Folder | None = None


class Identity(Struct, frozen=True):
    """A bearer token, with its user and groups."""

    token: str
    user: str
    groups: tuple[str, ...]


def read_config(folder: Folder) -> Config:
    return read(folder.config, Config) if folder.config.exists() else Config()


def read(file: Path, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(file.read_bytes(), type=shape)
    except msgspec.DecodeError as error:
        raise ClusterError(f"{file} is damaged ({error}): delete it, and `mkp up` makes a new one") from None
