"""Rules about pods that several components apply."""

from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from minikube_py.api.meta.objects import condition_holds, find_condition
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.types.core_v1 import Container, Pod, PodSpec, ResourceRequirements, Taint, Toleration

# Thousandths of each resource, by name.
Amounts = Counter[str]

PROCESS_CLASS = "process"  # The RuntimeClass of the pods that really run.
PROCESSES_NOT_ALLOWED = "ProcessesNotAllowed"  # Why their containers wait, unless the cluster allows them.
SHUT_DOWN = (
    "TerminationByKubelet"  # The reason of DisruptionTarget on a pod that failed because its node agent stopped.
)
CANNOT_CONFINE = "CannotConfine"  # Why a container that a PodBehavior runs waits, where it could only run unconfined.
REJECTED = "Pod was rejected: "  # Begins the message of a pod that its node's kubelet did not admit.
_LONGEST_HOSTNAME = 64


def runs_processes(pod: Pod) -> bool:
    return pod.spec.runtime_class_name == PROCESS_CLASS


def is_finished(pod: Pod) -> bool:
    return pod.status.phase in ("Succeeded", "Failed")


def was_rejected(pod: Pod) -> bool:
    return pod.status.phase == "Failed" and pod.status.message.startswith(REJECTED)


def hostname_error(pod: Pod) -> str:
    """The kubelet's message if `setHostnameAsFQDN` gives a longer name than Linux takes; else ""."""
    spec = pod.spec
    if not (spec.set_hostname_as_fqdn and spec.subdomain) or spec.host_network:
        return ""
    hostname = (spec.hostname or pod.metadata.name)[:63].rstrip("-.")
    name = f"{hostname}.{spec.subdomain}.{pod.metadata.namespace}.svc.cluster.local"
    if len(name) <= _LONGEST_HOSTNAME:
        return ""
    sizes = f"{_LONGEST_HOSTNAME} characters is the max, {len(name)} characters requested"
    return f"failed to construct FQDN from pod hostname and cluster domain, FQDN {name} is too long ({sizes})"


def is_active(pod: Pod) -> bool:
    return pod.metadata.deletion_timestamp is None and not is_finished(pod)


def is_ready(pod: Pod) -> bool:
    return condition_holds(pod.status.conditions, "Ready")


def ready_since(pod: Pod) -> float | None:
    """When the pod became ready, or None if it is not ready."""
    ready = find_condition(pod.status.conditions, "Ready")
    if ready is None or ready.status != "True" or ready.last_transition_time is None:
        return None
    return ready.last_transition_time.epoch


def is_sidecar(init_container: Container) -> bool:
    return init_container.restart_policy == "Always"


def amounts(quantities: Mapping[str, Quantity]) -> Amounts:
    return Counter({name: quantity.milli for name, quantity in quantities.items()})


def pod_requests(spec: PodSpec, *, when_unset: Mapping[str, Quantity] | None = None) -> Amounts:
    """The most that a pod needs at any one time. `when_unset` stands in for a container's missing requests."""

    def requests(container: Container) -> Amounts:
        return amounts({**(when_unset or {}), **container.resources.requests})

    sidecars: Amounts = Counter()
    while_starting: Amounts = Counter()
    for container in spec.init_containers:
        # Init containers run one at a time, beside the sidecars that started before them.
        for name, amount in requests(container).items():
            while_starting[name] = max(while_starting[name], sidecars[name] + amount)
            if is_sidecar(container):
                sidecars[name] += amount
    running = sidecars.copy()
    for container in spec.containers:
        running.update(requests(container))  # `+` would walk the whole total for each container.
    needed = running | while_starting
    for name, amount in amounts(spec.resources.requests if spec.resources else {}).items():
        needed[name] = amount
    return needed + amounts(spec.overhead)


def container_totals(spec: PodSpec, field: str) -> dict[str, Quantity]:
    """The most that the containers' `requests` or `limits` come to at any one time."""

    def as_requests(containers: tuple[Container, ...]) -> tuple[Container, ...]:
        return tuple(
            replace(each, resources=ResourceRequirements(requests=getattr(each.resources, field)))
            for each in containers
        )

    bare = PodSpec(init_containers=as_requests(spec.init_containers), containers=as_requests(spec.containers))
    totals = pod_requests(bare)
    spelt = [pair for each in bare.init_containers + bare.containers for pair in each.resources.requests.items()]
    binary = {name for name, amount in spelt if amount.endswith("i")}
    summed = {name: Quantity.from_milli(totals[name], binary=name in binary) for name, _ in spelt}
    return summed | {name: amount for name, amount in spelt if amount.nano == summed[name].nano}  # Spelt as it was.


def qos_class(spec: PodSpec) -> str:
    # Pod-level resources decide alone, even when they are empty.
    sources = (
        [spec.resources] if spec.resources else [each.resources for each in spec.init_containers + spec.containers]
    )
    pairs = [(_milli(each.requests, name), _milli(each.limits, name)) for each in sources for name in ("cpu", "memory")]
    if not any(request > 0 or limit > 0 for request, limit in pairs):
        return "BestEffort"
    return "Guaranteed" if all(request == limit > 0 for request, limit in pairs) else "Burstable"


def _milli(quantities: Mapping[str, Quantity], name: str) -> int:
    return quantities[name].milli if name in quantities else 0


def tolerates(toleration: Toleration, taint: Taint) -> bool:
    return (
        toleration.effect in ("", taint.effect)
        and toleration.key in ("", taint.key)
        and (toleration.operator == "Exists" or toleration.value == taint.value)
    )


def is_tolerated(taint: Taint, tolerations: Iterable[Toleration]) -> bool:
    return any(tolerates(each, taint) for each in tolerations)


def share_of(amount: int | str, total: int, *, round_up: bool) -> int:
    """Resolves a number or a percentage such as "25%" to a count of pods, like `GetScaledValueFromIntOrPercent`."""
    if isinstance(amount, int):
        return amount
    hundredths = int(amount.removesuffix("%")) * total
    return -(-hundredths // 100) if round_up else hundredths // 100


def why_simulated(pod: Pod) -> str:
    """What to tell a user who needs a real program behind a simulated pod."""
    return (
        f"the pod {pod.metadata.name} is simulated, so no program runs in it. "
        "To run one, start the cluster with --allow-processes and give its image a PodBehavior with `run`"
    )
