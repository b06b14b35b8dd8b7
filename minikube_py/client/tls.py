"""Loads a certificate and key from memory, for TLS clients and servers."""

import ssl
from tempfile import NamedTemporaryFile


def load_pair(context: ssl.SSLContext, certificate: bytes, key: bytes) -> None:
    with NamedTemporaryFile(buffering=0) as pair:  # The ssl module takes keys only from files.
        pair.write(certificate + b"\n" + key)
        context.load_cert_chain(pair.name, password="")  # An empty password, so that it never prompts.
