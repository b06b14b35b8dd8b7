"""A pod's row in `kubectl get pods`."""

from minikube_py.api.meta.objects import condition_holds
from minikube_py.api.rules.pod_status import pod_status, ready_containers, restarting_containers
from minikube_py.api.types.core_v1 import Pod
from minikube_py.apiserver.encoding.tables import AGE, NONE, Age, Column


def _restarts(pod: Pod) -> str | Age:
    counted = restarting_containers(pod)
    count = sum(each.restart_count for each in counted)
    endings = [ended.finished_at for each in counted if (ended := each.last_state.terminated) and ended.finished_at]
    return Age(max(endings), f"{count} ({{}} ago)") if count and endings else str(count)


def _readiness_gates(pod: Pod) -> str:
    gates = pod.spec.readiness_gates
    passed = sum(condition_holds(pod.status.conditions, gate.condition_type) for gate in gates)
    return f"{passed}/{len(gates)}" if gates else NONE


COLUMNS: tuple[Column[Pod], ...] = (
    Column("Ready", lambda pod: ready_containers(pod)),
    Column("Status", lambda pod: pod_status(pod)),
    Column("Restarts", _restarts),
    AGE,
    Column("IP", lambda pod: pod.status.pod_ip or NONE, wide=True),
    Column("Node", lambda pod: pod.spec.node_name or NONE, wide=True),
    Column("Nominated Node", lambda pod: pod.status.nominated_node_name or NONE, wide=True),
    Column("Readiness Gates", _readiness_gates, wide=True),
)
