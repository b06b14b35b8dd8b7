"""Works out the RBAC rules that a caller's requests need, for `Cluster.least_privilege`."""

from collections import defaultdict
from collections.abc import Iterable
from typing import cast

from minikube_py.api.encoding.codec import to_dict
from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource
from minikube_py.api.types.certificates_v1 import CertificateSigningRequest
from minikube_py.api.types.rbac_v1 import ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.auth.authentication import impersonate
from minikube_py.apiserver.auth.authorizer import Authorizer
from minikube_py.apiserver.auth.credentials import Credentials
from minikube_py.apiserver.auth.rbac import Rights, actions_of, bound_rules, covers
from minikube_py.apiserver.auth.user import AUTHENTICATED, User
from minikube_py.apiserver.storage.objects import Storage

_RBAC = Role.RESOURCE.group
_ROLES = {kind.RESOURCE.plural: kind for kind in (Role, ClusterRole, RoleBinding, ClusterRoleBinding)}
_SIGNING = CertificateSigningRequest.RESOURCE
_ANYONE = User("", (AUTHENTICATED,))


class Privileges:
    """What one caller's requests have needed: each request's own verb, and what admission checks besides."""

    def __init__(self, storage: Storage) -> None:
        self.actions: set[Action] = set()
        self.bindings: dict[Action, set[PolicyRule]] = {}  # Each `bind`, and the rules whose holder does not need it.
        self._storage = storage
        self._impersonated: set[User] = set()

    def note_identity(self, user: User, credentials: Credentials) -> None:
        # The server's own code says which checks an impersonation takes, by calling `require`.
        if (headers := credentials.impersonation) and impersonate(cast(Authorizer, self), _ANYONE, headers) != _ANYONE:
            self._impersonated.add(user)

    def require(self, user: User, action: Action) -> None:
        self.actions.add(action._replace(namespace=""))

    def note(self, user: User, request: Request, response: Response | None = None) -> None:
        """Notes a request, with its response if it succeeded."""
        if user in self._impersonated:
            return
        self.actions.add(action := Action.of(request)._replace(namespace="", name=""))
        if response is None or request.verb not in ("create", "update", "patch"):
            return
        if response.code == 201:
            self.actions.add(action._replace(verb="create"))
        if action.group == _RBAC and (name := self._name_written(request, response)):
            self._note_grant(self._storage.find(_ROLES[request.resource], name, request.namespace))
        is_signing = (action.group, action.resource) == (_SIGNING.group, _SIGNING.plural) and action.subresource
        if is_signing and (signing := self._storage.find(CertificateSigningRequest, request.name)):
            verb = "approve" if action.subresource == "approval" else "sign"
            self.actions.add(Action(verb, _SIGNING.group, "signers", name=signing.spec.signer_name))

    def _name_written(self, request: Request, response: Response) -> str:
        """The name comes from the store, since it may be generated and the answer may have no body."""
        cache = self._storage.watch_cache(Resource(request.api_version, "", request.resource).full_name)
        written = (each.key.name for each in cache.entries(request.namespace) if each.revision == response.revision)
        return next(written, "")

    def _note_grant(self, written: object) -> None:
        """RBAC's escalation check: the writer of a role holds its rules, and that of a binding may instead `bind`."""
        if isinstance(written, ClusterRole) and written.aggregation_rule:
            self.actions.add(Action("escalate", _RBAC, "clusterroles"))
        elif isinstance(written, Role | ClusterRole):
            self.actions.update(actions_of(written.rules or ()))
        elif isinstance(written, RoleBinding | ClusterRoleBinding):
            bind = Action("bind", _RBAC, f"{written.role_ref.kind.lower()}s", name=written.role_ref.name)
            if (rules := bound_rules(self._storage, written)) is None:
                self.actions.add(bind)
            else:
                self.bindings.setdefault(bind, set()).update(rules)


def least_role(name: str, storage: Storage, callers: Iterable[Privileges]) -> Json:
    """A ClusterRole for all that the callers need, less what every user may do, such as discovery."""
    anyone, callers = Rights(storage, _ANYONE, ""), list(callers)
    needed = {action for each in callers for action in each.actions if not anyone.cover(action)}
    held = anyone.rules + _rules(needed)
    for each in callers:
        for bind, granted in each.bindings.items():
            if not all(any(covers(rule, action) for rule in held) for action in actions_of(granted)):
                needed.add(bind)
    # A role that the caller writes may have wildcards, which make other actions redundant.
    alone = {action: _rules([action])[0] for action in needed}
    least = [
        action for action in needed if not any(covers(rule, action) for other, rule in alone.items() if other != action)
    ]
    rules = [to_dict(rule) for rule in _rules(least)]
    return {"apiVersion": f"{_RBAC}/v1", "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules}


def _rules(actions: Iterable[Action]) -> list[PolicyRule]:
    """One rule for each resource or path, in a fixed order."""
    verbs = defaultdict[tuple[str, str, str, str], set[str]](set)
    for each in actions:
        verbs[each.path or "", each.group, each.full_resource, each.name].add(each.verb)
    return [
        PolicyRule(non_resource_urls=(path,), verbs=tuple(sorted(allowed)))
        if path
        else PolicyRule(
            api_groups=(group,),
            resources=(resource,),
            resource_names=(name,) if name else (),
            verbs=tuple(sorted(allowed)),
        )
        for (path, group, resource, name), allowed in sorted(verbs.items())
    ]
