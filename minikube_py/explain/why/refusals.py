"""Explains why the API server refuses a pod, and finds the field that it refuses."""

import re

from minikube_py.api.encoding.conform import Path
from minikube_py.api.meta.model import Json
from minikube_py.api.types.core_v1 import ServiceAccount
from minikube_py.api.types.node_v1 import RuntimeClass
from minikube_py.api.types.scheduling_v1 import PriorityClass
from minikube_py.explain.why.absent import absent, mentions
from minikube_py.explain.why.facts import Cause, Facts

# By a pattern in the refusal: the remedy, and the field of the pod's spec, or else of a container.
_REMEDIES = {
    r"exceeded quota: ([^,]+),": ('raise the ResourceQuota "{}", or ask for less', "resources"),
    r"failed quota: ([^:]+): must specify": (
        'set what the ResourceQuota "{}" counts, or add a LimitRange',
        "resources",
    ),
    r"(?:usage|ratio) per (Container|Pod|PersistentVolumeClaim) is": (
        "keep each {} within the namespace's LimitRange",
        "resources",
    ),
    r"must be less than or equal to \S+ limit": ("set a limit, since the LimitRange's default is too low", "resources"),
    r'serviceaccount "([^"]+)" not found': ('create the ServiceAccount "{}"', "serviceAccountName"),
    r"no PriorityClass with name (\S+) was found": ('create the PriorityClass "{}"', "priorityClassName"),
    r'RuntimeClass "([^"]+)" not found': ('create the RuntimeClass "{}"', "runtimeClassName"),
    r'violates PodSecurity "(\w+):': (
        "make the pod meet the {} standard, or relax the namespace's pod-security labels",
        "securityContext",
    ),
    r'webhook "([^"]+)"': ('satisfy or remove the webhook "{}"', ""),
}
_REFERRED_TO = {
    "serviceAccountName": ServiceAccount.RESOURCE,
    "priorityClassName": PriorityClass.RESOURCE,
    "runtimeClassName": RuntimeClass.RESOURCE,
}


async def explained(message: str, spec: Json | None, namespace: str, facts: Facts) -> Cause:
    """The cause in the server's message. Its path is within the pod, if the pod's `spec` is given."""
    # Drops the pod's name, which differs with each attempt.
    reason = re.split(" is (?:forbidden|invalid): ", message)[-1]
    remedy, field, name = "change the template so that it is accepted", "", ""
    for pattern, (text, its_field) in _REMEDIES.items():
        if found := re.search(pattern, reason):
            remedy, field, name = text.format(*found.groups()), its_field, "".join(found.groups())
            break
    cause = Cause(reason, remedy, path=("spec", *_field_of(spec, field, reason)) if spec else ())
    if facts.rehearsal and (resource := _REFERRED_TO.get(field)):
        what = f'the {resource.kind} "{name}", which does not exist'
        cause = cause._replace(problem=f"needs {what}", of_owner=f"its pods need {what}")
        return await absent(cause, resource, name, namespace if resource.namespaced else "", facts)
    return cause


def _field_of(spec: Json, field: str, reason: str) -> Path:
    if field in _REFERRED_TO:
        return (field,)
    if not field and (invalid := re.match(r"\[?spec\.([\w.\[\]]+): ", reason)):
        return tuple(int(each) if each.isdecimal() else each for each in re.findall(r"\w+", invalid[1]))
    if host := re.search(r"\b(hostNetwork|hostPID|hostIPC|hostPath)\b", reason):
        return ("volumes" if host[1] == "hostPath" else host[1],)
    if not field and not re.search(r"\b(images?|tags?|latest|registry)\b", reason):
        return ()
    containers = [(group, each["name"]) for group in ("containers", "initContainers") for each in spec.get(group, ())]
    container = next((each for each in containers if mentions(reason, each[1])), containers[0])
    if field == "resources" and (amount := re.search(r"(limits\.|maximum )?(cpu|memory|ephemeral-storage)", reason)):
        return (*container, field, "limits" if amount[1] else "requests", amount[2])
    if field == "securityContext" and (broken := re.search(r"\bsecurityContext\.(\w+)|\bhostPort\b", reason)):
        return (*container, field, broken[1]) if broken[1] else (*container, "ports")
    return (*container, field or "image")
