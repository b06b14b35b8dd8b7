"""Describes pods and pod templates."""

from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.meta.model import Json
from minikube_py.api.rules.pod_commands import why_not_played
from minikube_py.api.rules.resize import RESIZE_PENDING
from minikube_py.api.types.core_v1 import Container
from minikube_py.explain.describe.lines import (
    NONE,
    Line,
    Lines,
    annotations,
    controller,
    date,
    identity,
    indented,
    labels_and_annotations,
    listed,
    outline,
    pairs,
    present,
    section,
    text_of,
)

_PROBES = {"livenessProbe": "Liveness:", "readinessProbe": "Readiness:", "startupProbe": "Startup:"}


def pod(obj: Json) -> Lines:
    metadata, spec, status = obj["metadata"], obj["spec"], obj.get("status", {})
    yield from identity(metadata)
    yield from present(spec, priority="Priority", priorityClassName="Priority Class Name")
    yield from present(spec, runtimeClassName="Runtime Class Name", serviceAccountName="Service Account")
    yield "Node:", f"{spec['nodeName']}/{status.get('hostIP', '')}" if "nodeName" in spec else NONE
    if "startTime" in status:
        yield "Start Time:", date(status["startTime"])
    yield from labels_and_annotations(metadata)
    if "deletionTimestamp" in metadata and status.get("phase") not in ("Succeeded", "Failed"):
        yield "Status:", f"Terminating (until {date(metadata['deletionTimestamp'])})"
        yield "Termination Grace Period:", f"{metadata.get('deletionGracePeriodSeconds', 0)}s"
    else:
        yield "Status:", status.get("phase", "")
    yield from present(status, reason="Reason", message="Message")
    yield "IP:", status.get("podIP", "")
    yield from section("IPs", [("IP:", each["ip"]) for each in status.get("podIPs", ())], empty=NONE)
    yield from controller(metadata)
    yield from present(status, nominatedNodeName="NominatedNodeName")
    yield from _containers(spec, status, by=2)
    rows = [(each["type"], each["status"]) for each in status.get("conditions", ())]
    yield from section("Conditions", [("Type", "Status"), *rows] if rows else [])
    for each in status.get("conditions", ()):
        if each["type"] == RESIZE_PENDING:
            yield "Resize:", f"{each.get('reason', '')}: {each.get('message', '')}"
    yield from _volumes(spec, by=2)
    yield from present(status, qosClass="QoS Class")
    yield from _placement(spec)


def template(source: Json) -> Lines:
    metadata, spec = source.get("metadata", {}), source["spec"]
    lines = [
        *listed("Labels", pairs(metadata.get("labels"))),
        *(annotations(metadata) if metadata.get("annotations") else ()),
        *present(spec, serviceAccountName="Service Account"),
        *_containers(spec, {}, by=1),
        *_volumes(spec, by=1),
        *present(spec, priorityClassName="Priority Class Name"),
        *_placement(spec),
    ]
    return section("Pod Template", lines)


def _containers(spec: Json, status: Json, by: int) -> Lines:
    for title, field in (("Init Containers", "initContainer"), ("Containers", "container")):
        states = {each["name"]: each for each in status.get(f"{field}Statuses", ())}
        lines: list[Line] = []
        for each in spec.get(f"{field}s", ()):
            lines += [(f"{' ' * by}{each['name']}:",), *indented(_container(each, states.get(each["name"])), by=2 * by)]
        yield from section(title, lines, by=0)


def _container(container: Json, status: Json | None) -> Lines:
    if status:
        yield "Container ID:", status.get("containerID", "")
    yield "Image:", container.get("image", "")
    if status:
        yield "Image ID:", status.get("imageID", "")
    ports = container.get("ports", ())
    for title, field in (("Port", "containerPort"), ("Host Port", "hostPort")):
        yield f"{title}s:" if ports[1:] else f"{title}:", ", ".join(_port(each, field) for each in ports) or NONE
    for title, field in (("Command", "command"), ("Args", "args")):
        yield from section(title, [(line,) for word in container.get(field, ()) for line in word.split("\n")])
    if status:
        if why := why_not_played(from_dict(Container, container), status.get("containerID", "")):
            yield "Simulated:", f"the command was not played: {why}"
        yield from _state("State:", status.get("state") or {"waiting": {}})
        yield from _state("Last State:", status.get("lastState", {}))
        yield "Ready:", status.get("ready", False)
        yield "Restart Count:", status.get("restartCount", 0)
    for field in ("limits", "requests"):
        amounts = sorted(container.get("resources", {}).get(field, {}).items())
        yield from section(field.capitalize(), [(f"{name}:", amount) for name, amount in amounts])
    yield from ((title, _probe(container[field])) for field, title in _PROBES.items() if field in container)
    yield from section("Environment Variables from", map(_variable_source, container.get("envFrom", ())))
    yield from section(
        "Environment", (line for each in container.get("env", ()) for line in _variable(each)), empty=NONE
    )
    yield from section("Mounts", sorted(map(_mount, container.get("volumeMounts", ()))), empty=NONE)


def _port(port: Json, field: str) -> str:
    return f"{port.get(field, 0)}/{port.get('protocol', 'TCP')}" + (f" ({port['name']})" if "name" in port else "")


def _state(title: str, state: Json) -> Lines:
    for name, details in state.items():
        yield title, name.capitalize()
        yield from indented(present(details, reason="Reason", message="Message", exitCode="Exit Code", signal="Signal"))
        for label, field in (("  Started:", "startedAt"), ("  Finished:", "finishedAt")):
            if details.get(field):
                yield label, date(details[field])


def _probe(probe: Json) -> str:
    match probe:
        case {"httpGet": get}:
            action = f"http-get {get['scheme'].lower()}://{get.get('host', '')}:{get['port']}{get.get('path', '')}"
        case {"tcpSocket": socket}:
            action = f"tcp-socket {socket.get('host', '')}:{socket['port']}"
        case {"grpc": grpc}:
            action = f"grpc <pod>:{grpc['port']} {grpc.get('service') or ''}"
        case _:
            action = f"exec [{' '.join(probe.get('exec', {}).get('command', ()))}]"
    fields = ("initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold")
    timing = "delay={}s timeout={}s period={}s #success={} #failure={}".format(*(probe.get(each, 0) for each in fields))
    return f"{action} {timing}"


def _optional(reference: Json) -> str:
    return f"Optional: {text_of(reference.get('optional', False))}"


def _variable_source(source: Json) -> Line:
    kind, reference = (
        ("Secret", source["secretRef"]) if "secretRef" in source else ("ConfigMap", source["configMapRef"])
    )
    prefix = f" with prefix '{source['prefix']}'" if "prefix" in source else ""
    return reference.get("name", ""), kind + prefix, _optional(reference)


def _variable(variable: Json) -> Lines:
    title = f"{variable['name']}:"
    match variable.get("valueFrom"):
        case {"configMapKeyRef": ref}:
            yield title, f"<set to the key '{ref['key']}' of config map '{ref.get('name')}'>", _optional(ref)
        case {"secretKeyRef": ref}:
            yield title, f"<set to the key '{ref['key']}' in secret '{ref.get('name')}'>", _optional(ref)
        case {"fieldRef": ref}:
            yield title, f" ({ref.get('apiVersion', 'v1')}:{ref['fieldPath']})"
        case {"resourceFieldRef": ref}:
            yield title, f" ({ref['resource']})"
        case _:
            yield from listed(variable["name"], variable.get("value", "").split("\n"))


def _mount(mount: Json) -> tuple[str]:
    path = mount.get("subPath") or mount.get("subPathExpr")
    flags = ("ro" if mount.get("readOnly") else "rw") + (f',path="{path}"' if path else "")
    return (f"{mount['mountPath']} from {mount['name']} ({flags})",)


def _volumes(spec: Json, by: int) -> Lines:
    lines: list[Line] = []
    for volume in spec.get("volumes", ()):
        lines.append((f"{' ' * by}{volume['name']}:",))
        for kind in volume.keys() - {"name"}:
            lines += indented([("Type:", kind[0].upper() + kind[1:]), *outline(volume[kind])], by=2 * by)
    return section("Volumes", lines, by=0, empty=NONE)


def _placement(spec: Json) -> Lines:
    yield from listed("Node-Selectors", pairs(spec.get("nodeSelector")))
    yield from listed("Tolerations", sorted(map(_toleration, spec.get("tolerations", ()))))


def taint(source: Json) -> str:
    marks = {"key": "", "value": "=", "effect": ":"}
    return "".join(mark + source[field] for field, mark in marks.items() if source.get(field))


def _toleration(toleration: Json) -> str:
    words = [taint(toleration), "op=Exists" if toleration.get("operator") == "Exists" else ""]
    if "tolerationSeconds" in toleration:
        words.append(f"for {toleration['tolerationSeconds']}s")
    return " ".join(filter(None, words))
