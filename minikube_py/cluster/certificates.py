"""The cluster's certificate authority, and the certificates and keys of its API server and its users."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from minikube_py.api.rules.addresses import SERVICE_RANGE

_LIFETIME = timedelta(days=3650)
_CLOCK_SLACK = timedelta(days=1)


class Pair(NamedTuple):
    """A certificate and its private key, as PEM."""

    certificate: bytes
    key: bytes


def make_authority() -> Pair:
    key = ec.generate_private_key(ec.SECP256R1())
    draft = _draft(_name("mkp-ca"), key, is_authority=True).issuer_name(_name("mkp-ca"))
    return _pair(draft.sign(key, hashes.SHA256()), key)


def make_server_certificate(authority: Pair, host: str = "localhost", address: str = "127.0.0.1") -> Pair:
    # Pods reach it as the Service `kubernetes`.
    hosts = [host, "kubernetes", *(f"kubernetes.default{each}" for each in ("", ".svc", ".svc.cluster.local"))]
    numbers = [ip_address(address), SERVICE_RANGE[1]]
    addresses = x509.SubjectAlternativeName([*map(x509.DNSName, hosts), *map(x509.IPAddress, numbers)])
    purpose = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    return _issue(authority, _name("mkp-apiserver"), purpose, addresses)


def make_client_certificate(authority: Pair, user: str, groups: Sequence[str] = ()) -> Pair:
    return _issue(authority, _name(user, groups), x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]))


def make_signing_key() -> bytes:
    """Makes the key that signs ServiceAccount tokens."""
    return _pem(ec.generate_private_key(ec.SECP256R1()))


def _issue(authority: Pair, subject: x509.Name, *extensions: x509.ExtensionType) -> Pair:
    signer = serialization.load_pem_private_key(authority.key, password=None)
    assert isinstance(signer, ec.EllipticCurvePrivateKey)
    key = ec.generate_private_key(ec.SECP256R1())
    issuer = x509.load_pem_x509_certificate(authority.certificate).subject
    draft = _draft(subject, key, is_authority=False).issuer_name(issuer)
    for extension in (x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), *extensions):
        draft = draft.add_extension(extension, critical=False)
    return _pair(draft.sign(signer, hashes.SHA256()), key)


def _draft(subject: x509.Name, key: ec.EllipticCurvePrivateKey, *, is_authority: bool) -> x509.CertificateBuilder:
    """An unsigned certificate, with every extension that strict verification (Python 3.13's default) requires."""
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SLACK)
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(common_name: str, organizations: Sequence[str] = ()) -> x509.Name:
    parts = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, each) for each in organizations]
    return x509.Name([*parts, x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _pair(certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey) -> Pair:
    return Pair(certificate.public_bytes(serialization.Encoding.PEM), _pem(key))


def _pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    form = serialization.PrivateFormat.PKCS8
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
