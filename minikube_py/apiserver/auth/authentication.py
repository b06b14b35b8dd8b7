"""Authenticates a client certificate or a bearer token, and applies the Impersonate-* headers."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import sha256
from urllib.parse import unquote

from msgspec.structs import replace

from minikube_py.api.meta.errors import BadRequest, Unauthorized
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.auth.authorizer import Authorizer
from minikube_py.apiserver.auth.credentials import Credentials
from minikube_py.apiserver.auth.signer import BadToken
from minikube_py.apiserver.auth.tokens import Tokens
from minikube_py.apiserver.auth.user import (
    ANONYMOUS,
    AUTHENTICATED,
    CREDENTIAL_ID,
    UNAUTHENTICATED,
    User,
    account_groups,
    account_of,
)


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


_GROUP = "authentication.k8s.io"
_EXTRA = "impersonate-extra-"


def impersonate(authorizer: Authorizer, caller: User, headers: Iterable[tuple[str, str]]) -> User:
    """The user that the headers name. The caller needs the verb `impersonate` on each part of that identity."""
    wanted = _requested_user(headers)
    if wanted == User(""):
        return caller
    if not wanted.name:
        raise BadRequest("groups, a UID or extras were requested without impersonating a user")
    for action in _required_actions(wanted):
        authorizer.require(caller, action)
    if not wanted.groups and (account := account_of(wanted.name)):
        wanted = replace(wanted, groups=account_groups(account))
    is_anonymous = wanted.name == ANONYMOUS.name or UNAUTHENTICATED in wanted.groups
    return wanted.in_group(UNAUTHENTICATED if is_anonymous else AUTHENTICATED)


def _requested_user(headers: Iterable[tuple[str, str]]) -> User:
    values = defaultdict[str, list[str]](list)
    for name, value in headers:
        values[name].append(value.encode(errors="replace").decode())  # HTTP lets through bytes that are not UTF-8.
    name, uid = (values.get(f"impersonate-{part}", [""])[0] for part in ("user", "uid"))
    extra = [(unquote(key.removeprefix(_EXTRA)), tuple(each)) for key, each in values.items() if key.startswith(_EXTRA)]
    return User(name, tuple(values["impersonate-group"]), uid, tuple(extra))


def _required_actions(wanted: User) -> Iterator[Action]:
    if account := account_of(wanted.name):
        yield Action("impersonate", "", "serviceaccounts", namespace=account.namespace, name=account.name)
    else:
        yield Action("impersonate", "", "users", name=wanted.name)
    for group in wanted.groups:
        yield Action("impersonate", "", "groups", name=group)
    for key, values in wanted.extra:
        for value in values:
            yield Action("impersonate", _GROUP, "userextras", key, name=value)
    if wanted.uid:
        yield Action("impersonate", _GROUP, "uids", name=wanted.uid)
