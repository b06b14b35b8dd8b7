"""Bearer tokens: the static ones in the settings, and those issued to ServiceAccounts.

Tokens expire in real time, whatever the cluster's clock says, since their holders go by real time.
"""

import asyncio
import time
from collections.abc import Mapping, Sequence
from hmac import compare_digest
from typing import NamedTuple
from uuid import uuid4

from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.core_v1 import Node, Pod, Secret, ServiceAccount
from minikube_py.apiserver.auth.action import quoted
from minikube_py.apiserver.auth.signer import BadToken, Signer
from minikube_py.apiserver.auth.user import AUTHENTICATED, CREDENTIAL_ID, User, account_groups, account_name
from minikube_py.apiserver.storage.objects import Storage
from minikube_py.runtime.clock import Clock

ISSUER = "https://kubernetes.default.svc"
BINDABLE: dict[str, type[Object]] = {"Pod": Pod, "Secret": Secret, "Node": Node}

# The labels of a token Secret, each with a date.
LAST_USED = "kubernetes.io/legacy-token-last-used"
_INVALID_SINCE = "kubernetes.io/legacy-token-invalid-since"
_LEGACY_ISSUER = "kubernetes/serviceaccount"
_LEGACY_CLAIMS = tuple(
    f"kubernetes.io/serviceaccount/{name}"
    for name in ("namespace", "secret.name", "service-account.name", "service-account.uid")
)

_DELETION_LEEWAY_SECONDS = 60  # How long a token outlives the deletion of an object that a finalizer still holds.


class Bearer(NamedTuple):
    user: User
    audiences: tuple[str, ...]  # The requested audiences that the token is valid for.


class Tokens:
    def __init__(
        self,
        storage: Storage,
        clock: Clock,
        static: Mapping[str, User],
        signer: Signer,
        issuers: Sequence[str],
        audiences: Sequence[str],
    ) -> None:
        self._storage, self._clock, self._static, self._signer = storage, clock, static, signer
        self._issuers, self.audiences = issuers, audiences
        self.unrecorded_uses: dict[Key, str] = {}  # The day that each of these Secrets should have as `LAST_USED`.
        self.has_unrecorded_uses = asyncio.Event()

    def issue(
        self, account: ServiceAccount, audiences: Sequence[str], expires: int, bound: Object | None = None
    ) -> str:
        about: Json = {"namespace": account.metadata.namespace}
        for obj in filter(None, (account, bound)):
            about[obj.kind.lower()] = {"name": obj.metadata.name, "uid": obj.metadata.uid}
        if isinstance(bound, Pod) and (node_name := bound.spec.node_name):
            node = self._storage.find(Node, node_name)
            about["node"] = {"name": node_name} | ({"uid": node.metadata.uid} if node else {})
        now = int(time.time())
        who = {
            "iss": self._issuers[0],
            "sub": account_name(account.key),
            "aud": list(audiences),
            "kubernetes.io": about,
        }
        return self._signer.sign(who | {"iat": now, "nbf": now, "exp": expires, "jti": str(uuid4())})

    def issue_legacy(self, account: ServiceAccount, secret: Secret) -> str:
        """A token that never expires, and is valid only while the Secret holds it."""
        values = (account.metadata.namespace, secret.metadata.name, account.metadata.name, account.metadata.uid)
        claims = dict(zip(_LEGACY_CLAIMS, values, strict=True))
        return self._signer.sign({"iss": _LEGACY_ISSUER, **claims, "sub": account_name(account.key)})

    def verify(self, token: str, audiences: Sequence[str] = ()) -> Bearer:
        """Raises `BadToken` unless the token is good now, for one of the audiences or else for this server."""
        audiences = audiences or self.audiences
        presented = token.encode(errors="replace")
        for static, user in self._static.items():
            if compare_digest(static.encode(), presented):
                return Bearer(user.in_group(AUTHENTICATED), _common_audiences(self.audiences, audiences))
        claims = self._signer.claims(token)
        if claims.get("iss") == _LEGACY_ISSUER:
            shared = _common_audiences(self.audiences, audiences)
            return Bearer(self._legacy_user(claims, presented), shared)
        if claims.get("iss") not in self._issuers or "kubernetes.io" not in claims:
            raise BadToken
        shared = _common_audiences(claims["aud"], audiences)
        if claims["exp"] <= time.time():
            raise BadToken("service account token has expired")
        self._check_not_revoked(claims["kubernetes.io"])
        return Bearer(_user_of(claims), shared)

    def _legacy_user(self, claims: Json, token: bytes) -> User:
        namespace, secret_name, name, uid = (claims[each] for each in _LEGACY_CLAIMS)
        secret = self._storage.find(Secret, secret_name, namespace)
        account = self._storage.find(ServiceAccount, name, namespace)
        if secret is None or secret.is_deleting:
            raise BadToken("Token has been invalidated")
        if not compare_digest(secret.data.get("token") or b"", token):
            raise BadToken("Token does not match server's copy")
        if account is None or account.is_deleting or account.metadata.uid != uid:
            raise BadToken(f"ServiceAccount {namespace}/{name} has been deleted")
        if secret.metadata.labels.get(LAST_USED) != (today := time.strftime("%Y-%m-%d", time.gmtime())):
            self.unrecorded_uses[secret.key] = today
            self.has_unrecorded_uses.set()
        if secret.metadata.labels.get(_INVALID_SINCE):
            raise BadToken(f"the token in secret {namespace}/{secret_name} has been marked invalid by {_INVALID_SINCE}")
        return User(claims["sub"], (*account_groups(account.key), AUTHENTICATED), uid)

    def _check_not_revoked(self, about: Json) -> None:
        # A pod's token names its node too, but is not bound to that.
        named = [kind for name, kind in BINDABLE.items() if name.lower() in about]
        kinds: list[type[Object]] = [ServiceAccount, *named[:1]]
        for kind in kinds:
            claim = about[kind.RESOURCE.kind.lower()]
            found = self._storage.find(kind, claim["name"], about["namespace"] if kind.RESOURCE.namespaced else "")
            if found is None or found.metadata.uid != claim["uid"] or _is_long_deleted(found, self._clock.now()):
                raise BadToken("service account token has been invalidated")


def _common_audiences(own: Sequence[str], wanted: Sequence[str]) -> tuple[str, ...]:
    if own is wanted:
        return tuple(own)
    if shared := tuple(filter(frozenset(own).__contains__, wanted)):
        return shared
    ours, theirs = (" ".join(map(quoted, each)) for each in (own, wanted))
    raise BadToken(f"token audiences [{ours}] is invalid for the target audiences [{theirs}]")


def _is_long_deleted(obj: Object, now: float) -> bool:
    deleted = obj.metadata.deletion_timestamp
    return deleted is not None and deleted.epoch + _DELETION_LEEWAY_SECONDS < now


def _user_of(claims: Json) -> User:
    about = claims["kubernetes.io"]
    account = Key(about["namespace"], about["serviceaccount"]["name"])
    extra = [(CREDENTIAL_ID, (f"JTI={claims['jti']}",))]
    for kind in ("node", "pod"):
        extra += [
            (f"authentication.kubernetes.io/{kind}-{key}", (value,)) for key, value in about.get(kind, {}).items()
        ]
    return User(claims["sub"], (*account_groups(account), AUTHENTICATED), about["serviceaccount"]["uid"], tuple(extra))
