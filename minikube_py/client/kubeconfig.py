"""Kubeconfig files: where a cluster is, and who we are to it."""

import base64
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

MKP_EXTENSION = "mkp.local"
_EXEC_EXTENSION = "client.authentication.k8s.io/exec"


class KubeconfigError(Exception):
    """A kubeconfig, or a credential that it names, cannot be used. The message says why."""


class ExecPlugin(Struct, frozen=True, kw_only=True):
    """A program that prints credentials."""

    command: str
    args: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    api_version: str = "client.authentication.k8s.io/v1"
    install_hint: str = ""
    provide_cluster_info: bool = False
    cluster_config: Any = None


class Peer(Struct, frozen=True, omit_defaults=True, rename="kebab"):
    """Another API server of the same cluster."""

    server: str
    rpc_address: str = ""
    rpc_certificate_address: str = ""


class Connection(Struct, frozen=True, kw_only=True):
    """One context of a kubeconfig, with the files that it names read. Certificates and keys are PEM."""

    server: str = ""
    is_mkp: bool = False  # Whether mkp wrote the kubeconfig. One with an `rpc_address` is marked so too.
    rpc_address: str = ""
    rpc_certificate_address: str = ""  # The gRPC address for callers with a client certificate.
    peers: tuple[Peer, ...] = ()  # To fail over to.
    namespace: str = "default"

    ca: bytes = b""  # Without one, the system's authorities are trusted.
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""

    token: str = ""
    token_file: str = ""  # Where `token` came from, to be read again as it rotates.
    client_certificate: bytes = b""
    client_key: bytes = b""
    client_certificate_file: str = ""  # Likewise for these two.
    client_key_file: str = ""
    exec_plugin: ExecPlugin | None = None

    as_user: str = ""
    as_groups: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Connection({self.server!r})"  # Credentials stay out of logs.


class _Section(Struct, kw_only=True, omit_defaults=True, rename="kebab"):
    """A part of the file. Tools write null for what they leave out, so each field allows it."""


class _Named(_Section):
    name: str = ""


class _Extension(_Named):
    extension: Any = None


class _MkpExtension(_Section):
    rpc_address: str = ""
    rpc_certificate_address: str = ""
    peers: tuple[Peer, ...] = ()


class _Cluster(_Section):
    server: str | None = None
    certificate_authority: str | None = None
    certificate_authority_data: str | None = None
    insecure_skip_tls_verify: bool | None = None
    tls_server_name: str | None = None
    proxy_url: str | None = None
    extensions: list[_Extension] | None = None


class _Variable(_Named):
    value: str = ""


class _Exec(_Section, rename="camel"):
    command: str
    api_version: str
    args: list[str] | None = None
    env: list[_Variable] | None = None
    install_hint: str | None = None
    provide_cluster_info: bool | None = None
    interactive_mode: str | None = None


class _User(_Section):
    token: str | None = None
    token_file: str | None = msgspec.field(default=None, name="tokenFile")
    client_certificate: str | None = None
    client_certificate_data: str | None = None
    client_key: str | None = None
    client_key_data: str | None = None
    exec: _Exec | None = None
    as_user: str | None = msgspec.field(default=None, name="as")
    as_groups: list[str] | None = None
    as_uid: Any = None
    as_user_extra: Any = None
    auth_provider: Any = None
    username: Any = None


class _Context(_Section):
    cluster: str | None = None
    user: str | None = None
    namespace: str | None = None


class _NamedCluster(_Named):
    cluster: _Cluster | None = None


class _NamedUser(_Named):
    user: _User | None = None


class _NamedContext(_Named):
    context: _Context | None = None


class _File(_Section):
    current_context: str | None = None
    clusters: list[_NamedCluster] | None = None
    users: list[_NamedUser] | None = None
    contexts: list[_NamedContext] | None = None


NamedT = TypeVar("NamedT", bound=_Named)


def load(path: str | os.PathLike[str], context: str | None = None) -> Connection:
    """The named context of one file, or else its current one."""
    from minikube_py.api.encoding import yaml

    path = Path(path)
    try:
        return _resolve(yaml.load_all(path.read_bytes()), context, path.absolute().parent)
    except OSError as error:
        why = error.strerror if error.filename == str(path) else f"{error.filename}: {error.strerror}"
    except (yaml.YamlError, ValueError) as error:
        why = str(error)
    raise KubeconfigError(f"cannot use the kubeconfig {path}: {why}")


def parse(data: bytes, context: str | None = None) -> Connection:
    """Reads a kubeconfig from an untrusted source, such as a Secret. It may name no file and no program."""
    from minikube_py.api.encoding import yaml

    try:
        return _resolve(yaml.load_all(data), context, None)
    except yaml.YamlError as error:  # Its text may quote a credential.
        raise KubeconfigError(f"cannot use the kubeconfig: line {error.line} is not valid YAML") from None
    except ValueError as error:
        raise KubeconfigError(f"cannot use the kubeconfig: {error}") from None


def _resolve(documents: Sequence[Any], context_name: str | None, folder: Path | None) -> Connection:
    file = msgspec.convert(documents[0] if documents else {}, _File)
    if not (context_name := context_name or file.current_context):
        raise ValueError("it has no current-context")
    context = _pick("context", file.contexts, context_name).context or _Context()
    cluster = _pick("cluster", file.clusters, context.cluster or "").cluster or _Cluster()
    user = (_pick("user", file.users, context.user).user if context.user else None) or _User()
    if not cluster.server:
        raise ValueError(f'the cluster "{context.cluster}" has no server')
    for field in ("auth_provider", "username", "as_uid", "as_user_extra"):
        if getattr(user, field):
            raise ValueError(f'the user "{context.user}" has {field.replace("_", "-")}, which mkp does not support')
    if folder is None:
        if user.exec or user.token_file or user.client_key or user.client_certificate or cluster.certificate_authority:
            raise ValueError("it must hold its credentials and certificates itself, with no file and no exec plugin")
        folder = Path()

    def contents(field: str, data: str | None, path: str | None) -> bytes:
        if not data:
            return (folder / path).read_bytes() if path else b""
        try:
            return base64.b64decode("".join(data.split()), validate=True)
        except ValueError:
            raise ValueError(f"{field}-data is not base64") from None

    def source(data: str | None, path: str | None) -> str:
        return str(folder / path) if path and not data else ""

    extensions = {each.name: each.extension for each in cluster.extensions or ()}
    ours = msgspec.convert(extensions.get(MKP_EXTENSION) or {}, _MkpExtension)
    return Connection(
        server=cluster.server,
        is_mkp=MKP_EXTENSION in extensions,
        rpc_address=ours.rpc_address,
        rpc_certificate_address=ours.rpc_certificate_address,
        peers=ours.peers,
        namespace=context.namespace or "default",
        ca=contents("certificate-authority", cluster.certificate_authority_data, cluster.certificate_authority),
        insecure_skip_tls_verify=bool(cluster.insecure_skip_tls_verify),
        tls_server_name=cluster.tls_server_name or "",
        proxy_url=cluster.proxy_url or "",
        token=((folder / user.token_file).read_text() if user.token_file else user.token or "").strip(),
        token_file=str(folder / user.token_file) if user.token_file else "",
        client_certificate=contents("client-certificate", user.client_certificate_data, user.client_certificate),
        client_key=contents("client-key", user.client_key_data, user.client_key),
        client_certificate_file=source(user.client_certificate_data, user.client_certificate),
        client_key_file=source(user.client_key_data, user.client_key),
        exec_plugin=_plugin(user.exec, folder, extensions.get(_EXEC_EXTENSION)) if user.exec else None,
        as_user=user.as_user or "",
        as_groups=tuple(user.as_groups or ()),
    )


def _pick(what: str, entries: Sequence[NamedT] | None, name: str) -> NamedT:
    by_name = {each.name: each for each in entries or ()}
    if name not in by_name:
        raise ValueError(f'it has no {what} named "{name}" (it has {", ".join(by_name) or "none"})')
    return by_name[name]


def _plugin(section: _Exec, folder: Path, cluster_config: Any) -> ExecPlugin:
    return ExecPlugin(
        # A bare name is looked up on PATH.
        command=str(folder / section.command) if os.sep in section.command else section.command,
        args=tuple(section.args or ()),
        env=tuple((each.name, each.value) for each in section.env or ()),
        api_version=section.api_version,
        install_hint=section.install_hint or "",
        provide_cluster_info=bool(section.provide_cluster_info),
        cluster_config=cluster_config,
    )


def render(connection: Connection, name: str) -> str:
    """A kubeconfig whose one cluster, user and context are all called `name`."""
    from minikube_py.api.encoding import yaml

    plugin = connection.exec_plugin
    ours = _MkpExtension(
        rpc_address=connection.rpc_address,
        rpc_certificate_address=connection.rpc_certificate_address,
        peers=connection.peers,
    )
    extensions = {
        MKP_EXTENSION: ours if connection.is_mkp or connection.rpc_address or connection.peers else None,
        _EXEC_EXTENSION: plugin and plugin.cluster_config,
    }
    cluster = _Cluster(
        server=connection.server,
        certificate_authority_data=_base64(connection.ca),
        insecure_skip_tls_verify=connection.insecure_skip_tls_verify or None,
        tls_server_name=connection.tls_server_name or None,
        proxy_url=connection.proxy_url or None,
        extensions=[_Extension(name=key, extension=value) for key, value in extensions.items() if value is not None]
        or None,
    )
    user = _User(
        token=connection.token or None,  # Beside a file too, for the clients that cannot read one.
        token_file=connection.token_file or None,
        client_certificate_data=_base64(connection.client_certificate),
        client_key_data=_base64(connection.client_key),
        exec=_exec_section(plugin) if plugin else None,
        as_user=connection.as_user or None,
        as_groups=list(connection.as_groups) or None,
    )
    context = _Context(cluster=name, user=name, namespace=connection.namespace)
    file = _File(
        current_context=name,
        clusters=[_NamedCluster(name=name, cluster=cluster)],
        users=[_NamedUser(name=name, user=user)],
        contexts=[_NamedContext(name=name, context=context)],
    )
    return yaml.dump({"apiVersion": "v1", "kind": "Config"} | msgspec.to_builtins(file))


def _exec_section(plugin: ExecPlugin) -> _Exec:
    return _Exec(
        command=plugin.command,
        api_version=plugin.api_version,
        args=list(plugin.args) or None,
        env=[_Variable(name=name, value=value) for name, value in plugin.env] or None,
        install_hint=plugin.install_hint or None,
        provide_cluster_info=plugin.provide_cluster_info or None,
        interactive_mode="IfAvailable",
    )


def _base64(data: bytes) -> str | None:
    return base64.b64encode(data).decode() or None


def reread(file: str, last: bytes) -> bytes:
    """Reads a credential's file again. While it is being replaced, or with no file, the last value stays."""
    if file:
        with suppress(OSError):
            return Path(file).read_bytes() or last
    return last


def reread_token(file: str, last: str) -> str:
    return reread(file, b"").decode(errors="replace").strip() or last
