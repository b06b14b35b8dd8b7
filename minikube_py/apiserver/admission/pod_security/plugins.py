"""The PodSecurity plugins: they refuse pods that break their namespace's standard, and warn about templates."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from operator import attrgetter

from minikube_py.api.encoding.codec import decode
from minikube_py.api.meta.errors import InternalError, Invalid
from minikube_py.api.meta.resources import Resource
from minikube_py.api.types.apps_v1 import DaemonSet, Deployment, ReplicaSet, StatefulSet
from minikube_py.api.types.batch_v1 import CronJob, Job
from minikube_py.api.types.core_v1 import Namespace, Pod, PodTemplate, PodTemplateSpec, ReplicationController
from minikube_py.apiserver.admission.plugin import BuiltinPlugin
from minikube_py.apiserver.admission.pod_security.standards import (
    Standard,
    enforced,
    label_errors,
    violations,
    warned_of,
)
from minikube_py.apiserver.kinds.core.pods.validation.common import all_containers
from minikube_py.apiserver.registry.admission import Attributes
from minikube_py.apiserver.registry.registry import Registry

_MOST_PODS_CHECKED = 3000
_TEMPLATES = {
    PodTemplate.RESOURCE: attrgetter("template"),
    CronJob.RESOURCE: attrgetter("spec.job_template.spec.template"),
} | {
    kind.RESOURCE: attrgetter("spec.template")
    for kind in (DaemonSet, Deployment, Job, ReplicaSet, ReplicationController, StatefulSet)
}


def _namespace_labels(registry: Registry, attrs: Attributes) -> Mapping[str, str]:
    namespace = registry.storage.find(Namespace, attrs.ctx.request.namespace)
    return namespace.metadata.labels if namespace else {}


def _require_namespace(registry: Registry, name: str) -> None:
    if registry.storage.find(Namespace, name) is None:
        raise InternalError(f'Internal error occurred: failed to lookup namespace "{name}"')


class PodSecurity(BuiltinPlugin):
    kinds = (Pod,)
    operations = ("CREATE", "UPDATE")
    subresources = ("", "ephemeralcontainers")

    async def validate(self, attrs: Attributes) -> None:
        # A pod that is already there must still be able to change its labels and lose its finalizers.
        if attrs.old and _images(attrs.old) == _images(attrs.object):
            return
        if "NamespaceLifecycle" in self._registry.settings.disabled_plugins:
            _require_namespace(self._registry, attrs.ctx.request.namespace)
        labels = _namespace_labels(self._registry, attrs)
        if message := _violation_message(enforced(labels), attrs.object):
            raise attrs.forbidden(f"violates {message}")
        if message := _violation_message(warned_of(labels), attrs.object):
            attrs.ctx.warnings.append(f"would violate {message}")


class TemplateSecurity(BuiltinPlugin):
    """Warns about a workload's template. It never refuses, since a webhook may still fix the pods made from it."""

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        return resource in _TEMPLATES and not subresource and operation != "DELETE"

    async def validate(self, attrs: Attributes) -> None:
        template = _TEMPLATES[attrs.ctx.strategy.resource](attrs.object)
        if message := _violation_message(warned_of(_namespace_labels(self._registry, attrs)), template):
            attrs.ctx.warnings.append(f"would violate {message}")


class PodSecurityLabels(BuiltinPlugin):
    """Validates a namespace's labels, and warns about existing pods when the enforced standard changes."""

    kinds = (Namespace,)
    operations = ("CREATE", "UPDATE")

    async def validate(self, attrs: Attributes) -> None:
        name, labels = attrs.object.metadata.name, attrs.object.metadata.labels
        before = attrs.old.metadata.labels if attrs.old else {}
        if (errors := list(label_errors(labels))) and errors != list(label_errors(before)):
            raise Invalid.of(Namespace.RESOURCE.kind, "", name, errors)
        old, new = enforced(before), enforced(labels)
        if new.strictness > old.strictness or (new.strictness and new.version != old.version):
            attrs.ctx.warnings += [each async for each in self._about_existing_pods(name, new)]

    async def _about_existing_pods(self, namespace: str, standard: Standard) -> AsyncIterator[str]:
        pods = list(self._registry.storage.watch_cache(Pod.RESOURCE.full_name).entries(namespace))
        offenders = defaultdict(list)
        for entry in pods[:_MOST_PODS_CHECKED]:
            await asyncio.sleep(0)  # Lets other requests run.
            if found := violations(standard, decode(Pod, entry.body)):
                offenders[", ".join(each.reason for each in found)].append(entry.key.name)
        if len(pods) > _MOST_PODS_CHECKED:
            checked = f"the first {_MOST_PODS_CHECKED} of {len(pods)} existing pods"
            yield f"new PodSecurity enforce level only checked against {checked}"
        if offenders:
            yield f'existing pods in namespace "{namespace}" violate the new PodSecurity enforce level {standard}'
        for warning in sorted(f"{_first_of(names)}: {reasons}" for reasons, names in offenders.items()):
            yield warning


def _violation_message(standard: Standard, pod: Pod | PodTemplateSpec) -> str:
    found = violations(standard, pod)
    return f"PodSecurity {standard}: {', '.join(map(str, found))}" if found else ""


def _images(pod: Pod) -> list[str]:
    return [each.image for _, each in all_containers("", pod.spec)]


def _first_of(names: list[str]) -> str:
    others = len(names) - 1
    return f"{min(names)} (and {others} other pod{'s' * (others > 1)})" if others else names[0]
