"""Builds a container's environment variables and command line, including the downward API."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from minikube_py.api import Key, Quantity
from minikube_py.api.types.core_v1 import ConfigMap, EnvVarSource, Node, Pod, ResourceFieldSelector, Secret
from minikube_py.runtime import Informer

from .addresses import PodNetwork
from .cri import AnyContainer, CreateContainerError
from .nodes import address_of
from .pod_dependencies import Reference, Sources

_ONE_KEY = re.compile(r"metadata\.(labels|annotations)\['(.*)'\]")
_REFERENCE = re.compile(r"\$(?:\$|\(([^)]*)\))")
# As much as Linux usually gives a program. Variables that each repeat the last would otherwise fill the memory.
_MOST_EXPANDED = 2 * 1024 * 1024


class Downward(NamedTuple):
    """The downward API: the values that a pod can read through `fieldRef` and `resourceFieldRef`."""

    pod: Pod
    pod_ip: str
    host_ip: str
    allocatable: Mapping[str, Quantity]  # The node's, which is the default for an unset limit.

    @classmethod
    def of(cls, pod: Pod, nodes: Informer[Node], network: PodNetwork) -> Self:
        node = nodes.get(Key("", pod.spec.node_name)) or Node()
        host_ip = address_of(node)
        return cls(pod, network.join(pod, host_ip), host_ip, node.status.allocatable)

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
            raise CreateContainerError(f"unsupported fieldPath: {path}")
        return values[path]

    def resource(self, selector: ResourceFieldSelector, own_name: str = "") -> str:
        name, spec = selector.container_name or own_name, self.pod.spec
        container = next((each for each in spec.init_containers + spec.containers if each.name == name), None)
        if container is None:
            raise CreateContainerError(f"container {name} not found")
        side, _, resource = selector.resource.partition(".")
        amount = (container.resources.limits if side == "limits" else container.resources.requests).get(resource)
        if side == "limits" and not (amount and amount.milli):
            amount = (spec.resources and spec.resources.limits.get(resource)) or self.allocatable.get(resource)
        return str(-(-(amount.milli if amount else 0) // (selector.divisor.milli or 1000)))


def _listed(values: Mapping[str, str]) -> str:
    return "\n".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in sorted(values.items()))


def expand(text: str, variables: Mapping[str, str], room: int = _MOST_EXPANDED) -> str:
    """Replaces each known `$(NAME)` with its value and `$$` with `$`. Values are not expanded in turn."""
    # Past the last bracket no reference can close, and searching for one from each `$(` would be quadratic.
    closed = text.rfind(")") + 1
    if sum(len(variables.get(name, "")) for name in _REFERENCE.findall(text, 0, closed)) > room:
        raise CreateContainerError("argument list too long", "CreateContainerError")
    expanded = _REFERENCE.sub(lambda at: "$" if at[1] is None else variables.get(at[1], at[0]), text[:closed])
    return expanded + text[closed:].replace("$$", "$")


def expand_all(words: Sequence[str], variables: Mapping[str, str]) -> tuple[str, ...]:
    expanded, room = [], _MOST_EXPANDED
    for each in words:
        expanded.append(expand(each, variables, max(room, 0)))
        room -= len(expanded[-1])
    return tuple(expanded)


def references_in(text: str) -> set[str]:
    """The names of the variables that `expand` looks up."""
    return {at[1] for at in _REFERENCE.finditer(text[: text.rfind(")") + 1]) if at[1] is not None}


def named_by(container: AnyContainer) -> Iterator[Reference]:
    pairs = [(each.config_map_ref, each.secret_ref) for each in container.env_from]
    origins = [each.value_from for each in container.env if each.value_from]
    for config_map, secret in (*pairs, *((each.config_map_key_ref, each.secret_key_ref) for each in origins)):
        if config_map:
            yield ConfigMap, config_map.name
        if secret:
            yield Secret, secret.name


def variables_of(
    container: AnyContainer, given: Mapping[str, str], sources: Sources, downward: Downward
) -> dict[str, str]:
    """The container's variables: `given`, then `envFrom`, then `env`. Each sees and overrides the earlier ones."""
    variables, room = dict(given), _MOST_EXPANDED
    for source in container.env_from:
        for kind, reference in ((ConfigMap, source.config_map_ref), (Secret, source.secret_ref)):
            if reference and (found := sources.get((kind, reference.name))):
                variables |= {source.prefix + key: _text(value) for key, value in found.data.items()}
    for variable in container.env:
        if variable.value_from is None:
            variables[variable.name] = expand(variable.value, variables, max(room, 0))
            room -= len(variables[variable.name])
        elif (value := _value_from(variable.value_from, container, sources, downward)) is not None:
            variables[variable.name] = value
    return variables


def _value_from(origin: EnvVarSource, container: AnyContainer, sources: Sources, downward: Downward) -> str | None:
    if origin.field_ref:
        return downward.field(origin.field_ref.field_path)
    if origin.resource_field_ref:
        return downward.resource(origin.resource_field_ref, container.name)
    for kind, reference in ((ConfigMap, origin.config_map_key_ref), (Secret, origin.secret_key_ref)):
        if reference:
            found = sources.get((kind, reference.name))
            return _text(found.data[reference.key]) if found and reference.key in found.data else None
    raise CreateContainerError("a variable's valueFrom names no source that mkp knows")


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode(errors="replace")
