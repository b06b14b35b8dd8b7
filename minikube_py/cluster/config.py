"""What a cluster remembers from one `up` to the next."""

from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from minikube_py.cluster.errors import ClusterError
from minikube_py.cluster.folder import Folder

T = TypeVar("T")

DEFAULT_NODES = 3


class Config(Struct, frozen=True, kw_only=True):
    nodes: int = DEFAULT_NODES
    allows_processes: bool = False  # Each `up` sets it anew.
    port: int = 0  # Of the HTTPS door.
    port_is_chosen: bool = False  # By the user, so it is never swapped for another.
    rpc_port: int = 0
    rpc_certificate_port: int = 0
    webhook_services: dict[str, str] = {}
    skip_simulated_webhooks: bool = False

    @property
    def server(self) -> str:
        return f"https://127.0.0.1:{self.port}"

    @property
    def rpc_address(self) -> str:
        return f"127.0.0.1:{self.rpc_port}"

    @property
    def rpc_certificate_address(self) -> str:
        return f"127.0.0.1:{self.rpc_certificate_port}"


class WebhookOptions(Struct, frozen=True):
    """None leaves a setting as it was last time."""

    webhook_services: dict[str, str] | None = None
    skip_simulated_webhooks: bool | None = None

    def applied_to(self, config: Config) -> Config:
        return replace(config, **{name: value for name, value in asdict(self).items() if value is not None})


AS_LAST_TIME = WebhookOptions()


class Identity(Struct, frozen=True):
    """A bearer token, and whom it stands for."""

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
