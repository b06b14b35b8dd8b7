"""The check that every request passes. It remembers what it has allowed until a role or a binding changes."""

from minikube_py.api.messages import Request
from minikube_py.api.types.rbac_v1 import ClusterRole, ClusterRoleBinding, Role, RoleBinding
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.auth.rbac import Rights, decide
from minikube_py.apiserver.auth.user import MASTERS, User
from minikube_py.apiserver.storage.objects import Storage

_MOST_REMEMBERED = 10_000
_LONGEST_REMEMBERED = 1024  # Callers choose the words of a request, and must not fill the memory with them.

# All that a decision depends on, when the rule that allows it names no objects.
_Question = tuple[User, str, str, str, str, str, str]


class Authorizer:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._roles, self._bindings, self._cluster_roles, self._cluster_bindings = (
            storage.watch_cache(kind.RESOURCE.full_name)
            for kind in (Role, RoleBinding, ClusterRole, ClusterRoleBinding)
        )
        self._allowed: set[_Question] = set()
        self._policy_version = 0

    def is_allowed(self, user: User, action: Action) -> bool:
        return decide(self._storage, user, action).allowed

    def require(self, user: User, action: Action) -> None:
        allowed, reason = decide(self._storage, user, action)
        if not allowed:
            raise action.refusal(user, reason)

    def check(self, user: User, request: Request) -> None:
        """Like `require`, and quick for a request that differs from an earlier one only in the object's name."""
        if MASTERS in user.groups:
            return
        version = (
            self._roles.revision
            + self._bindings.revision
            + self._cluster_roles.revision
            + self._cluster_bindings.revision
        )
        if version != self._policy_version:
            self._policy_version, self._allowed = version, set()
        question = (
            user,
            request.verb,
            request.path,
            request.api_version,
            request.resource,
            request.subresource,
            request.namespace,
        )
        if question not in self._allowed:
            self._decide_afresh(question, Action.of(request))

    def _decide_afresh(self, question: _Question, action: Action) -> None:
        user, *words, namespace = question
        # Not the action's namespace: for an object that is itself a namespace, that comes from the name.
        scope = namespace if action.path is None else ""
        if not Rights(self._storage, user, scope).cover(action._replace(name="")):
            self.require(user, action)
        elif len(repr(user)) + sum(map(len, (*words, namespace))) <= _LONGEST_REMEMBERED:
            if len(self._allowed) >= _MOST_REMEMBERED:
                self._allowed.clear()
            self._allowed.add(question)
