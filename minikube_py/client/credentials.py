"""The credentials of an HTTPS request: a token or a certificate, from the kubeconfig, a file or an exec plugin."""

import asyncio
import base64
import math
import os
import ssl
import time
from contextlib import suppress
from datetime import datetime
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import msgspec
from msgspec import Struct

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.errors import Unauthorized
from minikube_py.api.meta.model import Json
from minikube_py.client.kubeconfig import Connection, ExecPlugin, KubeconfigError, reread, reread_token


class Credential(NamedTuple):
    token: str
    tls: ssl.SSLContext
    has_certificate: bool
    expires: float = math.inf


class _ExecCredentialStatus(Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None


class _ExecCredential(Struct):
    status: _ExecCredentialStatus


class Credentials:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._renewing = asyncio.Lock()
        try:
            tls = tls_context(connection, connection.client_certificate, connection.client_key)
        except (ssl.SSLError, ValueError) as error:
            raise KubeconfigError(f"cannot use the certificates for {connection.server}: {error}") from None
        self._configured = Credential(connection.token, tls, bool(connection.client_certificate))
        self._pair = connection.client_certificate, connection.client_key
        self._current: Credential | None = None

    async def current(self) -> Credential:
        if self._current is not None and self._current.expires > time.time():
            return self._current
        async with self._renewing:
            if self._current is None or self._current.expires <= time.time():
                self._current = await self._renew()
            return self._current

    def reject(self, credential: Credential) -> None:
        """Drops a credential that the server has refused, so that the next request gets a new one."""
        if self._current is credential:
            self._current = None

    async def _renew(self) -> Credential:
        connection = self._connection
        if connection.token_file or connection.client_certificate_file or connection.client_key_file:
            self._read_files()
            return self._configured._replace(expires=0)  # The files cost little to read for each request.
        if (plugin := connection.exec_plugin) is None or connection.token or connection.client_certificate:
            return self._configured
        try:
            return self._from_plugin(await _run(plugin, connection))
        except (OSError, ValueError) as error:
            hint = f"\n{plugin.install_hint}" if isinstance(error, FileNotFoundError) else ""
            raise Unauthorized(f"cannot get credentials from {plugin.command}: {error}{hint}".rstrip()) from None

    def _read_files(self) -> None:
        connection, last = self._connection, self._configured
        self._configured = last._replace(token=reread_token(connection.token_file, last.token))
        files = connection.client_certificate_file, connection.client_key_file
        if (pair := (reread(files[0], self._pair[0]), reread(files[1], self._pair[1]))) != self._pair:
            with suppress(ssl.SSLError):  # Only one of the two has been replaced so far.
                self._configured = self._configured._replace(tls=tls_context(connection, *pair))
                self._pair = pair

    def _from_plugin(self, output: bytes) -> Credential:
        issued = msgspec.json.decode(output, type=_ExecCredential).status
        tls = self._configured.tls  # Keeping the context keeps the open connections.
        if issued.client_certificate_data:
            pair = issued.client_certificate_data.encode(), issued.client_key_data.encode()
            tls = tls_context(self._connection, *pair)
        elif not issued.token:
            raise ValueError("it gave neither a token nor a certificate")
        expiry = issued.expiration_timestamp
        return Credential(
            issued.token, tls, bool(issued.client_certificate_data), expiry.timestamp() if expiry else math.inf
        )


async def _run(plugin: ExecPlugin, connection: Connection) -> bytes:
    spec: Json = {"interactive": False}
    if plugin.provide_cluster_info:
        cluster = {
            "server": connection.server,
            "certificate-authority-data": base64.b64encode(connection.ca).decode(),
            "insecure-skip-tls-verify": connection.insecure_skip_tls_verify,
            "tls-server-name": connection.tls_server_name,
            "proxy-url": connection.proxy_url,
            "config": plugin.cluster_config,
        }
        spec["cluster"] = {name: value for name, value in cluster.items() if value}
    question = encode({"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": spec})
    process = await asyncio.create_subprocess_exec(
        plugin.command,
        *plugin.args,
        env=os.environ | dict(plugin.env) | {"KUBERNETES_EXEC_INFO": question.decode()},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,  # Its stderr stays ours: that is where it asks the user to log in.
    )
    try:
        output, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        raise ValueError(f"it exited with status {process.returncode}")
    return output


def tls_context(connection: Connection, certificate: bytes, key: bytes) -> ssl.SSLContext:
    # Not the default context: from Python 3.13 on, that refuses the authorities of many clusters.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if connection.insecure_skip_tls_verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif connection.ca:
        context.load_verify_locations(cadata=connection.ca.decode("ascii", errors="ignore"))
    else:
        context.load_default_certs()
    if certificate:
        load_pair(context, certificate, key)
    return context


def load_pair(context: ssl.SSLContext, certificate: bytes, key: bytes) -> None:
    with NamedTemporaryFile(buffering=0) as pair:  # The ssl module takes keys only from files.
        pair.write(certificate + b"\n" + key)
        context.load_cert_chain(pair.name, password="")  # An empty password, so that it never prompts.
