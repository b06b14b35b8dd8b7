"""The taint on a node that is not ready yet, and a pod's patience with a node that fails."""

from msgspec.structs import replace

from minikube_py.api.meta.objects import condition_holds
from minikube_py.api.meta.resources import Resource
from minikube_py.api.rules.nodes import NOT_READY, UNREACHABLE
from minikube_py.api.types.core_v1 import Node, Pod, Taint, Toleration
from minikube_py.apiserver.registry.admission import Attributes, OnCreate, Plugin

_UNTIL_READY = Taint(key=NOT_READY, effect="NoSchedule")
_DEFAULT_TOLERATIONS = tuple(
    Toleration(key=key, operator="Exists", effect="NoExecute", toleration_seconds=300)
    for key in (NOT_READY, UNREACHABLE)
)


class NotReadyTaint(OnCreate):
    """Unlike Kubernetes, it spares a node that registers as Ready, which can then take pods at once."""

    kinds = (Node,)

    async def mutate(self, attrs: Attributes) -> None:
        node: Node = attrs.object
        has_it = any((each.key, each.effect) == (_UNTIL_READY.key, _UNTIL_READY.effect) for each in node.spec.taints)
        if not has_it and not condition_holds(node.status.conditions, "Ready"):
            attrs.object = replace(node, spec=replace(node.spec, taints=(*node.spec.taints, _UNTIL_READY)))


class DefaultTolerations(Plugin):
    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        return resource == Pod.RESOURCE and not subresource and operation != "DELETE"

    async def mutate(self, attrs: Attributes) -> None:
        pod: Pod = attrs.object
        covered = {each.key for each in pod.spec.tolerations if each.effect in ("", "NoExecute")}
        if "" not in covered and (missing := [each for each in _DEFAULT_TOLERATIONS if each.key not in covered]):
            attrs.object = replace(pod, spec=replace(pod.spec, tolerations=(*pod.spec.tolerations, *missing)))
