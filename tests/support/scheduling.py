"""Short ways to write what a pod asks of the scheduler."""

from minikube_py.api.rules.nodes import HOSTNAME

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
HOPELESS = "Preemption is not helpful for scheduling"
NO_VICTIMS = "No preemption victims found for incoming pod"


def manifest(name, labels=None, requests=None, ports=(), **spec):
    resources = {"requests": requests or {}, "limits": {k: v for k, v in (requests or {}).items() if "/" in k}}
    container = {"name": "web", "image": "nginx:1.27", "resources": resources, "ports": list(ports)}
    metadata = {"name": name, "labels": labels or {}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [container], **spec}}


def term(app, key=HOSTNAME, **fields):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key, **fields}


def beside(*terms):
    return {"podAffinity": {REQUIRED: terms}}


def apart(*terms):
    return {"podAntiAffinity": {REQUIRED: terms}}


def rather(kind, wish, weight=100):
    field = "preference" if kind == "nodeAffinity" else "podAffinityTerm"
    return {kind: {PREFERRED: [{"weight": weight, field: wish}]}}


def having(key, *values, operator="In", part="matchExpressions"):
    return {part: [{"key": key, "operator": operator, "values": values}]}


def named(node):
    return having("metadata.name", node, part="matchFields")


def on_nodes(*terms):
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}


def spread(app, key=HOSTNAME, when="DoNotSchedule", **fields):
    return term(app, key, whenUnsatisfiable=when, **({"maxSkew": 1} | fields))


def host_port(number, **fields):
    return {"containerPort": 80, "hostPort": number, **fields}


def using(*claims):
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]


def none_of_three(reasons, preemption=f"3 {HOPELESS}"):
    return f"0/3 nodes are available: {reasons}. no new claims to deallocate, preemption: " + (
        preemption if preemption.startswith("not eligible") else f"0/3 nodes are available: {preemption}."
    )
