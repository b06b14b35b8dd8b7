"""The roles of mkp's own components, and how a start repairs a built-in role or binding."""

from collections.abc import Iterator

from msgspec.structs import replace

from minikube_py.api.meta.objects import Object
from minikube_py.api.types import rbac_v1
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.api.types.rbac_v1 import ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, Subject
from minikube_py.apiserver.auth.rbac import actions_of, covers

_Role = Role | ClusterRole
_Binding = RoleBinding | ClusterRoleBinding

CONTROLLER_MANAGER = "system:kube-controller-manager"
# mkp's controllers share one identity, so its group has the rights that Kubernetes spreads over many accounts.
CONTROLLERS = "system:mkp-controllers"
NODE_AGENT = "system:node-agent"
COMPONENTS = frozenset({CONTROLLER_MANAGER, NODE_AGENT})

_RBAC = Role.RESOURCE.group
_AUTOUPDATE = "rbac.authorization.kubernetes.io/autoupdate"
_READ = "get list watch"
_WRITE = "create delete deletecollection patch update"


def _rule(verbs: str, group: str, *resources: str) -> PolicyRule:
    return PolicyRule(verbs=_words(verbs), api_groups=(group,), resources=_words(*resources))


def _paths(verbs: str, *paths: str) -> PolicyRule:
    return PolicyRule(verbs=_words(verbs), non_resource_urls=_words(*paths))


def _words(*texts: str) -> tuple[str, ...]:
    return tuple(sorted(" ".join(texts).split()))


EVERYTHING = (_rule("*", "*", "*"), _paths("*", "*"))

# The garbage collector and the namespace controller act on every kind there is.
_CONTROLLERS = (
    _rule(f"{_READ} {_WRITE}", "*", "*"),
    _rule("escalate", _RBAC, "clusterroles"),
    _paths("get", "/history"),
    replace(_rule("sign", "certificates.k8s.io", "signers"), resource_names=("kubernetes.io/*",)),
)
_NODE_AGENT = (
    _rule(f"{_READ} create", "", "nodes"),
    _rule(f"{_READ} delete", "", "pods"),
    _rule("patch update", "", "nodes/status pods/status"),
    _rule("create patch", "", "events"),
    _rule(_READ, "", "configmaps persistentvolumeclaims secrets"),
    _rule("create", "", "serviceaccounts/token"),
    _rule(_READ, "node.k8s.io", "runtimeclasses"),
    _rule(_READ, "mkp.local", "podbehaviors"),
    _rule("create update", "mkp.local", "relays"),
)
# The agent also does the work of kube-proxy, of the cluster's DNS and of a storage driver.
_NODE_ADDONS = (_rule(_READ, "", "persistentvolumes services"), _rule(_READ, "discovery.k8s.io", "endpointslices"))


def component_policy() -> Iterator[Object]:
    yield from _bound_role(CONTROLLERS, _CONTROLLERS, "Group", CONTROLLERS)
    yield from _bound_role(NODE_AGENT, _NODE_AGENT, "User", NODE_AGENT)
    yield from _bound_role(f"{NODE_AGENT}:addons", _NODE_ADDONS, "User", NODE_AGENT)
    leases = replace(_metadata(NODE_AGENT), namespace="kube-node-lease")
    yield Role(metadata=leases, rules=(_rule("create get patch update", "coordination.k8s.io", "leases"),))
    yield RoleBinding(metadata=leases, role_ref=_role("Role", NODE_AGENT), subjects=_subjects("User", NODE_AGENT))


def restored(found: Object, default: Object) -> Object:
    """Adds the missing default rules or subjects to a role or binding, unless its autoupdate annotation is false."""
    if found.metadata.annotations.get(_AUTOUPDATE) == "false":
        return found
    if isinstance(found, ClusterRole) and found.aggregation_rule:
        return found  # Its rules are the controller's.
    if isinstance(found, _Role) and isinstance(default, _Role):
        missing = [rule for rule in default.rules or () if not _is_covered(rule, found.rules or ())]
        return replace(found, rules=(*(found.rules or ()), *missing)) if missing else found
    if isinstance(found, _Binding) and isinstance(default, _Binding) and found.role_ref == default.role_ref:
        return replace(
            found, subjects=(*found.subjects, *(each for each in default.subjects if each not in found.subjects))
        )
    return found


def _is_covered(rule: PolicyRule, rules: tuple[PolicyRule, ...]) -> bool:
    return rule in rules or all(any(covers(each, action) for each in rules) for action in actions_of([rule]))


def _bound_role(name: str, rules: tuple[PolicyRule, ...], kind: str, *subjects: str) -> Iterator[Object]:
    metadata = _metadata(name)
    yield ClusterRole(metadata=metadata, rules=rules)
    yield ClusterRoleBinding(
        metadata=metadata, role_ref=_role("ClusterRole", name), subjects=_subjects(kind, *subjects)
    )


def _metadata(name: str) -> ObjectMeta:
    return ObjectMeta(
        name=name, labels={"kubernetes.io/bootstrapping": "rbac-defaults"}, annotations={_AUTOUPDATE: "true"}
    )


def _role(kind: str, name: str) -> rbac_v1.RoleRef:
    return rbac_v1.RoleRef(api_group=_RBAC, kind=kind, name=name)


def _subjects(kind: str, *names: str) -> tuple[Subject, ...]:
    return tuple(Subject(api_group=_RBAC, kind=kind, name=name) for name in names)
