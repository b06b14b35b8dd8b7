"""Authorizes each request, and caches what it allows until a role or a binding changes."""

from collections.abc import Sequence

from minikube_py.api.messages import Request
from minikube_py.api.meta.errors import Unauthorized
from minikube_py.api.types.rbac_v1 import ClusterRole, ClusterRoleBinding, Role, RoleBinding
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.auth.rbac import Decision, Rights, decide
from minikube_py.apiserver.auth.user import ANONYMOUS, MASTERS, User
from minikube_py.apiserver.storage.objects import Storage

_NODES = "system:nodes"
_PROBES = ("/healthz", "/livez", "/readyz")  # envtest asks without credentials, whatever the flags say.
_MAX_CACHE_ENTRIES = 10_000
_MAX_KEY_LENGTH = 1024  # Callers choose the strings in a key, and must not be able to fill the memory.

# Everything that a decision depends on, when the rule that allows it has no resourceNames.
_CacheKey = tuple[User, str, str, str, str, str, str]


class Authorizer:
    def __init__(self, storage: Storage, modes: Sequence[str] = ("RBAC",), allows_anonymous: bool = True) -> None:
        self._storage = storage
        self._modes = modes
        self._allows_anonymous = allows_anonymous
        self.allows_all = "AlwaysAllow" in modes
        kinds = Role, RoleBinding, ClusterRole, ClusterRoleBinding
        self._caches = [storage.watch_cache(kind.RESOURCE.full_name) for kind in kinds]
        self._allowed: set[_CacheKey] = set()
        self._policy_version = 0

    def decide(self, user: User, action: Action) -> Decision:
        decision = Decision(True) if self.allows_all else decide(self._storage, user, action)
        if not decision.allowed and "Node" in self._modes and _NODES in user.groups:
            return Decision(False, "mkp has no Node authorizer, so a node has only the rights that RBAC gives it")
        return decision

    def is_allowed(self, user: User, action: Action) -> bool:
        return self.decide(user, action).allowed

    def require(self, user: User, action: Action) -> None:
        """Raises `Forbidden` unless the user may perform the action, or `Unauthorized` if it must say who it is."""
        if user is ANONYMOUS and not self._allows_anonymous and action.path not in _PROBES:
            raise Unauthorized("Unauthorized")
        allowed, reason = self.decide(user, action)
        if not allowed:
            raise action.refusal(user, reason)

    def check(self, user: User, request: Request) -> None:
        """Like `require`, but cached for requests that differ only in the object's name."""
        if MASTERS in user.groups:
            return
        if self.allows_all or (user is ANONYMOUS and not self._allows_anonymous):
            self.require(user, Action.of(request))
            return
        roles, bindings, cluster_roles, cluster_bindings = self._caches
        version = roles.revision + bindings.revision + cluster_roles.revision + cluster_bindings.revision
        if version != self._policy_version:
            self._policy_version, self._allowed = version, set()
        key = (
            user,
            request.verb,
            request.path,
            request.api_version,
            request.resource,
            request.subresource,
            request.namespace,
        )
        if key not in self._allowed:
            self._check_uncached(key, Action.of(request))

    def _check_uncached(self, key: _CacheKey, action: Action) -> None:
        user, *words, namespace = key
        # Not the action's namespace: for an object that is itself a namespace, that comes from the name.
        scope = namespace if action.path is None else ""
        if not Rights(self._storage, user, scope).cover(action._replace(name="")):
            self.require(user, action)
        elif len(repr(user)) + sum(map(len, (*words, namespace))) <= _MAX_KEY_LENGTH:
            if len(self._allowed) >= _MAX_CACHE_ENTRIES:
                self._allowed.clear()
            self._allowed.add(key)
