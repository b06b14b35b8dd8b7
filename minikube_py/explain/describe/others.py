"""Describes ConfigMaps, Secrets, Services and Namespaces, and any kind that has no description of its own."""

from base64 import b64decode

from minikube_py.api.meta.model import Json
from minikube_py.api.rules.secrets import masked_annotations
from minikube_py.explain.describe.lines import NONE, Lines, conditions, heading, outline, pairs, present

_SHOWN_ELSEWHERE = {"name", "namespace", "labels", "annotations", "managedFields"}


def any_kind(obj: Json) -> Lines:
    yield from heading(obj)
    metadata = {key: value for key, value in obj["metadata"].items() if key not in _SHOWN_ELSEWHERE}
    yield from outline(obj | {"metadata": metadata})


def config_map(obj: Json) -> Lines:
    yield from heading(obj)
    yield from [("",), ("Data",), ("====",)]
    for key, value in sorted(obj.get("data", {}).items()):
        yield from ((line,) for line in [f"{key}:", "----", *value.expandtabs().replace("\r\n", "\n").split("\n"), ""])
    yield from [("",), ("BinaryData",), ("====",)]
    yield from ((f"{key}: {len(b64decode(value))} bytes",) for key, value in sorted(obj.get("binaryData", {}).items()))
    yield ("",)


def secret(obj: Json) -> Lines:
    obj = obj | {"metadata": obj["metadata"] | {"annotations": masked_annotations(obj)}}
    """Gives the size of each value, never the value."""
    yield from heading(obj)
    yield from [("",), ("Type:", obj.get("type", "")), ("",), ("Data",), ("====",)]
    yield from ((f"{key}:", f"{len(b64decode(value))} bytes") for key, value in sorted(obj.get("data", {}).items()))
    yield ("",)


def service(obj: Json) -> Lines:
    spec = obj["spec"]
    yield from heading(obj)
    yield "Selector:", ",".join(pairs(spec.get("selector"))) or NONE
    yield from present(spec, type="Type", ipFamilyPolicy="IP Family Policy")
    yield "IP Families:", ",".join(spec.get("ipFamilies", ())) or NONE
    yield "IP:", spec.get("clusterIP", "")
    yield "IPs:", ",".join(spec.get("clusterIPs", ())) or NONE
    if "externalIPs" in spec:
        yield "External IPs:", ",".join(spec["externalIPs"])
    yield from present(spec, externalName="External Name")
    if ingress := obj.get("status", {}).get("loadBalancer", {}).get("ingress"):
        yield "LoadBalancer Ingress:", ", ".join(each.get("ip") or each.get("hostname", "") for each in ingress)
    for port in spec.get("ports", ()):
        name, protocol = port.get("name", "<unset>"), port["protocol"]
        yield "Port:", name, f"{port['port']}/{protocol}"
        yield "TargetPort:", f"{port['targetPort']}/{protocol}"
        if "nodePort" in port:
            yield "NodePort:", name, f"{port['nodePort']}/{protocol}"
    yield from present(spec, sessionAffinity="Session Affinity", externalTrafficPolicy="External Traffic Policy")
    yield from present(spec, internalTrafficPolicy="Internal Traffic Policy")


def namespace(obj: Json) -> Lines:
    yield from heading(obj)
    yield from present(obj["status"], phase="Status")
    yield from conditions(obj["status"], "type", "status", "reason", "message")
