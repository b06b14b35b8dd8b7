"""Authenticates a client certificate or a bearer token."""

import time
from functools import lru_cache
from hashlib import sha256

from minikube_py.api.meta.errors import Unauthorized
from minikube_py.apiserver.auth.credentials import Credentials
from minikube_py.apiserver.auth.signer import BadToken
from minikube_py.apiserver.auth.tokens import Tokens
from minikube_py.apiserver.auth.user import ANONYMOUS, AUTHENTICATED, CREDENTIAL_ID, User


def authenticate(tokens: Tokens, credentials: Credentials) -> User:
    """The user that the credentials prove, trying the certificate first. Anonymous if there are none."""
    if credentials.certificate:
        user, expires = _certificate_user(credentials.certificate)
        if user.name and time.time() <= expires:  # A connection can outlast the certificate that opened it.
            return user
    elif not credentials.token:
        return ANONYMOUS
    try:
        return tokens.verify(credentials.token).user
    except BadToken:
        raise Unauthorized("Unauthorized") from None


@lru_cache(maxsize=1024)
def _certificate_user(der: bytes) -> tuple[User, float]:
    """A certificate's user and expiry time. The common name is the user, and the organizations are the groups."""
    from cryptography import x509

    def values(oid: x509.ObjectIdentifier) -> tuple[str, ...]:
        return tuple(str(each.value) for each in certificate.subject.get_attributes_for_oid(oid))

    try:
        certificate = x509.load_der_x509_certificate(der)
        names, groups = values(x509.NameOID.COMMON_NAME), values(x509.NameOID.ORGANIZATION_NAME)
    except (ValueError, x509.InvalidVersion):
        raise Unauthorized("Unauthorized") from None
    extra = ((CREDENTIAL_ID, (f"X509SHA256={sha256(der).hexdigest()}",)),)
    user = User(names[-1] if names else "", groups, extra=extra)
    return user.in_group(AUTHENTICATED), certificate.not_valid_after_utc.timestamp()
