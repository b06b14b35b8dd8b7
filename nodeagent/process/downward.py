"""What a pod may learn of itself through `fieldRef` and `resourceFieldRef`. Pure."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from minikube_py.api import Quantity
from minikube_py.api.types.core_v1 import Pod, ResourceFieldSelector

from ..cri import CannotCreate

_ONE_KEY = re.compile(r"metadata\.(labels|annotations)\['(.*)'\]")


class Downward(NamedTuple):
    pod: Pod
    pod_ip: str
    host_ip: str
    allocatable: Mapping[str, Quantity]  # The node's, which stands in for a limit that is not set.

    def field(self, path: str) -> str:
        meta, spec = self.pod.metadata, self.pod.spec
        if match := _ONE_KEY.fullmatch(path):
            return (meta.labels if match[1] == "labels" else meta.annotations).get(match[2], "")
        values = {
            "metadata.name": meta.name,
            "metadata.namespace": meta.namespace,
            "metadata.uid": meta.uid,
            "metadata.labels": _listed(meta.labels),
            "metadata.annotations": _listed(meta.annotations),
            "spec.nodeName": spec.node_name,
            "spec.host": spec.node_name,  # Its old name, which the API still accepts.
            "spec.serviceAccountName": spec.service_account_name,
            "status.hostIP": self.host_ip,
            "status.hostIPs": self.host_ip,
            "status.podIP": self.pod_ip,
            "status.podIPs": self.pod_ip,
        }
        if path not in values:
            raise CannotCreate(f"unsupported fieldPath: {path}")
        return values[path]

    def resource(self, selector: ResourceFieldSelector, own_name: str = "") -> str:
        name, spec = selector.container_name or own_name, self.pod.spec
        container = next((each for each in spec.init_containers + spec.containers if each.name == name), None)
        if container is None:
            raise CannotCreate(f"container {name} not found")
        side, _, resource = selector.resource.partition(".")
        amount = (container.resources.limits if side == "limits" else container.resources.requests).get(resource)
        if side == "limits" and not (amount and amount.milli):
            amount = (spec.resources and spec.resources.limits.get(resource)) or self.allocatable.get(resource)
        return str(-(-(amount.milli if amount else 0) // (selector.divisor.milli or 1000)))


def _listed(values: Mapping[str, str]) -> str:
    return "\n".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in sorted(values.items()))
