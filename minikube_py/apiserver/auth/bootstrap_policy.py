"""The RBAC roles and bindings that every cluster starts with, after Kubernetes' `bootstrappolicy`."""

from collections.abc import Iterator
from typing import TypeVar

from msgspec.structs import replace

from minikube_py.api.meta.objects import Object
from minikube_py.api.types import rbac_v1
from minikube_py.api.types.meta_v1 import LabelSelector, ObjectMeta
from minikube_py.api.types.rbac_v1 import ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, Subject
from minikube_py.apiserver.auth.user import AUTHENTICATED, MASTERS, UNAUTHENTICATED

T = TypeVar("T")
_Role = Role | ClusterRole
_Binding = RoleBinding | ClusterRoleBinding

CONTROLLER_MANAGER = "system:kube-controller-manager"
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


def _with(subresources: str, resources: str) -> str:
    """The resources, and those subresources of each."""
    return " ".join([resources, *(f"{each}/{sub}" for each in resources.split() for sub in subresources.split())])


EVERYTHING = (_rule("*", "*", "*"), _paths("*", "*"))

_POD_STREAMS = "pods/attach pods/exec pods/portforward pods/proxy"
_VIEW = (
    _rule(
        _READ,
        "",
        "configmaps endpoints pods serviceaccounts",
        _with("status", "persistentvolumeclaims services"),
        _with("scale", "replicationcontrollers"),
    ),
    _rule(
        _READ,
        "",
        "bindings events limitranges namespaces/status pods/log pods/status replicationcontrollers/status",
        _with("status", "resourcequotas"),
    ),
    _rule(_READ, "", "namespaces"),
    _rule(_READ, "discovery.k8s.io", "endpointslices"),
    _rule(
        _READ,
        "apps",
        "controllerrevisions",
        _with("status", "daemonsets"),
        _with("scale status", "deployments replicasets statefulsets"),
    ),
    _rule(_READ, "autoscaling", _with("status", "horizontalpodautoscalers")),
    _rule(_READ, "batch", _with("status", "cronjobs jobs")),
    _rule(
        _READ,
        "extensions",
        "networkpolicies replicationcontrollers/scale",
        _with("status", "daemonsets ingresses"),
        _with("scale status", "deployments replicasets"),
    ),
    _rule(_READ, "policy", _with("status", "poddisruptionbudgets")),
    _rule(_READ, "networking.k8s.io", "networkpolicies", _with("status", "ingresses")),
    _rule(_READ, "resource.k8s.io", "resourceclaimtemplates", _with("status", "resourceclaims")),
)
_EDIT = (
    _rule(_READ, "", _POD_STREAMS, "secrets services/proxy"),
    _rule("impersonate", "", "serviceaccounts"),
    _rule(_WRITE, "", "pods", _POD_STREAMS),
    _rule("create", "", "pods/eviction"),
    _rule(
        _WRITE,
        "",
        "configmaps events persistentvolumeclaims secrets serviceaccounts services services/proxy",
        _with("scale", "replicationcontrollers"),
    ),
    _rule("create", "", "serviceaccounts/token"),
    _rule(_WRITE, "apps", "daemonsets deployments/rollback", _with("scale", "deployments replicasets statefulsets")),
    _rule(_WRITE, "autoscaling", "horizontalpodautoscalers"),
    _rule(_WRITE, "batch", "cronjobs jobs"),
    _rule(
        _WRITE,
        "extensions",
        "daemonsets deployments/rollback ingresses networkpolicies replicationcontrollers/scale",
        _with("scale", "deployments replicasets"),
    ),
    _rule(_WRITE, "policy", "poddisruptionbudgets"),
    _rule(_WRITE, "networking.k8s.io", "ingresses networkpolicies"),
    _rule(f"{_READ} {_WRITE}", "coordination.k8s.io", "leases"),
    _rule(_WRITE, "resource.k8s.io", "resourceclaims resourceclaimtemplates"),
)
_ADMIN = (
    _rule("create", "authorization.k8s.io", "localsubjectaccessreviews"),
    _rule(f"{_READ} {_WRITE}", _RBAC, "rolebindings roles"),
)
_PUBLIC_PATHS = "/healthz /livez /readyz /version /version/"
_BASIC_USER = (
    _rule("create", "authorization.k8s.io", "selfsubjectaccessreviews selfsubjectrulesreviews"),
    _rule("create", "authentication.k8s.io", "selfsubjectreviews"),
)
_AUTH_DELEGATOR = (
    _rule("create", "authentication.k8s.io", "tokenreviews"),
    _rule("create", "authorization.k8s.io", "subjectaccessreviews"),
)
# The garbage collector and the namespace controller act on every kind there is.
_CONTROLLER_MANAGER = (_rule(f"{_READ} {_WRITE}", "*", "*"), _rule("escalate", _RBAC, "clusterroles"))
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


def default_policy() -> Iterator[Object]:
    yield from _bound_role("cluster-admin", EVERYTHING, "Group", MASTERS)
    # Each starts with the rules that the aggregation controller would give it, in the same order.
    yield from _aggregated_role("view", _VIEW, whole=_VIEW, part_of="edit")
    yield from _aggregated_role("edit", _EDIT, whole=_EDIT + _VIEW, part_of="admin")
    yield from _aggregated_role("admin", _ADMIN, whole=_EDIT + _VIEW + _ADMIN)

    discovery = _paths("get", _PUBLIC_PATHS, "/api /api/* /apis /apis/* /openapi /openapi/*")
    public = _paths("get", _PUBLIC_PATHS)
    yield from _bound_role("system:basic-user", _BASIC_USER, "Group", AUTHENTICATED)
    yield from _bound_role("system:discovery", (discovery,), "Group", AUTHENTICATED)
    yield from _bound_role("system:public-info-viewer", (public,), "Group", AUTHENTICATED, UNAUTHENTICATED)
    yield ClusterRole(metadata=_metadata("system:auth-delegator"), rules=_AUTH_DELEGATOR)

    yield from _bound_role(CONTROLLER_MANAGER, _CONTROLLER_MANAGER, "User", CONTROLLER_MANAGER)
    yield from _bound_role(NODE_AGENT, _NODE_AGENT, "User", NODE_AGENT)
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
        return replace(found, rules=_joined(found.rules or (), default.rules or ()))
    if isinstance(found, _Binding) and isinstance(default, _Binding) and found.role_ref == default.role_ref:
        return replace(found, subjects=_joined(found.subjects, default.subjects))
    return found


def _joined(present: tuple[T, ...], wanted: tuple[T, ...]) -> tuple[T, ...]:
    return (*present, *(each for each in wanted if each not in present))


def _bound_role(name: str, rules: tuple[PolicyRule, ...], kind: str, *subjects: str) -> Iterator[Object]:
    metadata = _metadata(name)
    yield ClusterRole(metadata=metadata, rules=rules)
    yield ClusterRoleBinding(
        metadata=metadata, role_ref=_role("ClusterRole", name), subjects=_subjects(kind, *subjects)
    )


def _aggregated_role(
    name: str, own: tuple[PolicyRule, ...], *, whole: tuple[PolicyRule, ...], part_of: str = ""
) -> Iterator[Object]:
    parts = rbac_v1.AggregationRule(cluster_role_selectors=(LabelSelector(match_labels=_aggregate_to(name)),))
    yield ClusterRole(metadata=_metadata(name, part_of), rules=whole, aggregation_rule=parts)
    yield ClusterRole(metadata=_metadata(f"system:aggregate-to-{name}", name), rules=own)


def _metadata(name: str, part_of: str = "") -> ObjectMeta:
    labels = {"kubernetes.io/bootstrapping": "rbac-defaults"} | (_aggregate_to(part_of) if part_of else {})
    return ObjectMeta(name=name, labels=labels, annotations={_AUTOUPDATE: "true"})


def _aggregate_to(name: str) -> dict[str, str]:
    return {f"{_RBAC}/aggregate-to-{name}": "true"}


def _role(kind: str, name: str) -> rbac_v1.RoleRef:
    return rbac_v1.RoleRef(api_group=_RBAC, kind=kind, name=name)


def _subjects(kind: str, *names: str) -> tuple[Subject, ...]:
    return tuple(Subject(api_group=_RBAC, kind=kind, name=name) for name in names)
