"""Reads the files that kube-apiserver's flags name: certificates, ServiceAccount keys and static tokens."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes
from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_pem_public_key

from minikube_py.apiserver.auth.signer import Signer, algorithm_of
from minikube_py.apiserver.auth.user import User
from minikube_py.cluster.envtest.pflag import Flags

_PEM_KEY = re.compile(rb"-----BEGIN [A-Z ]*?(CERTIFICATE|PRIVATE KEY|PUBLIC KEY)-----.*?-----END [A-Z ]+-----", re.S)


def serving_pair(flags: Flags) -> tuple[bytes, bytes]:
    """The server's certificate and key, as PEM."""

    def read(flag: str, name: str) -> bytes:
        given = flags.last(flag)
        with _reading(flag if given else "cert-dir", given or str(Path(flags.last("cert-dir"), name))) as content:
            return content

    return read("tls-cert-file", "apiserver.crt"), read("tls-private-key-file", "apiserver.key")


def client_authority(flags: Flags) -> str:
    if not (file := flags.last("client-ca-file")):
        return ""
    with _reading("client-ca-file", file) as pem:
        x509.load_pem_x509_certificates(pem)
        return pem.decode("utf-8-sig")


def signer(flags: Flags) -> Signer:
    trusted: list[PublicKeyTypes] = []
    for file in flags.every("service-account-key-file"):
        with _reading("service-account-key-file", file) as pem:
            if not (keys := [_public_key(block) for block in _PEM_KEY.finditer(pem)]):
                raise ValueError("it holds no key or certificate as PEM")
            trusted += keys
    if not (file := flags.last("service-account-signing-key-file")):
        return Signer()
    with _reading("service-account-signing-key-file", file) as pem:
        algorithm_of(load_pem_private_key(pem, None).public_key())
        return Signer(pem, trusted)


def static_tokens(flags: Flags) -> dict[str, User]:
    """Each line of the file is `token,user,uid`, and may go on with `"group,group"`."""
    if not (file := flags.last("token-auth-file")):
        return {}
    tokens = {}
    with _reading("token-auth-file", file) as content:
        for row in filter(None, rows := csv.reader(content.decode("utf-8-sig").splitlines())):
            if len(row) < 3:
                raise ValueError(f"line {rows.line_num} must have a token, a user's name and a UID")
            if row[0]:
                tokens[row[0]] = User(row[1], tuple(row[3].split(",")) if row[3:] else (), row[2])
    return tokens


def _public_key(block: re.Match[bytes]) -> PublicKeyTypes:
    key: PublicKeyTypes
    match block[1]:
        case b"CERTIFICATE":
            key = x509.load_pem_x509_certificate(block[0]).public_key()
        case b"PRIVATE KEY":
            key = load_pem_private_key(block[0], None).public_key()
        case _:
            key = load_pem_public_key(block[0])
    algorithm_of(key)
    return key


@contextmanager
def _reading(flag: str, file: str) -> Iterator[bytes]:
    """Yields a file's content, and names the flag in any failure to read or parse it."""
    try:
        yield Path(file).read_bytes()
    except (OSError, ValueError, TypeError, UnsupportedAlgorithm, csv.Error) as error:
        raise ValueError(f"--{flag}: cannot use {file}: {getattr(error, 'strerror', error)}") from None
