"""Bearer tokens: the static ones in the settings, and those issued to ServiceAccounts.

Tokens expire in real time, whatever the cluster's clock says, since their holders go by real time.
"""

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
API_AUDIENCES = (ISSUER,)
BINDABLE: dict[str, type[Object]] = {"Pod": Pod, "Secret": Secret, "Node": Node}

_DELETION_LEEWAY_SECONDS = 60  # How long a token outlives the deletion of an object that a finalizer still holds.


class Bearer(NamedTuple):
    user: User
    audiences: tuple[str, ...]  # The requested audiences that the token is valid for.


class Tokens:
    def __init__(self, storage: Storage, clock: Clock, static: Mapping[str, User], signer: Signer) -> None:
        self._storage, self._clock, self._static, self._signer = storage, clock, static, signer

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
        who = {"iss": ISSUER, "sub": account_name(account.key), "aud": list(audiences), "kubernetes.io": about}
        return self._signer.sign(who | {"iat": now, "nbf": now, "exp": expires, "jti": str(uuid4())})

    def verify(self, token: str, audiences: Sequence[str] = API_AUDIENCES) -> Bearer:
        """Raises `BadToken` unless the token is good now, for one of the audiences."""
        presented = token.encode(errors="replace")
        for static, user in self._static.items():
            if compare_digest(static.encode(), presented):
                return Bearer(user.in_group(AUTHENTICATED), _common_audiences(API_AUDIENCES, audiences))
        claims = self._signer.claims(token)
        shared = _common_audiences(claims["aud"], audiences)
        if claims["exp"] <= time.time():
            raise BadToken("service account token has expired")
        self._check_not_revoked(claims["kubernetes.io"])
        return Bearer(_user_of(claims), shared)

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
