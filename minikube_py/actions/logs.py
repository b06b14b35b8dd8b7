"""Chooses the pod and the container whose log is meant."""

from minikube_py.actions.revisions import controlled_by, selector_of
from minikube_py.actions.targets import Target
from minikube_py.api import from_dict
from minikube_py.api.meta.model import Json
from minikube_py.api.rules.pods import is_ready
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import Pod
from minikube_py.client import Client

_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"


async def pods_of(client: Client, target: Target, obj: Json) -> list[Pod]:
    """The pod itself, or the pods of a workload or a Service, with the likeliest to have a useful log first."""
    if target.resource.full_name == "pods":
        return [from_dict(Pod, obj)]
    if target.resource.full_name == "cronjobs.batch":
        if not (jobs := await controlled_by(client, obj, Job.RESOURCE)):
            raise ValueError(f"{target} has no jobs")
        obj = max(jobs, key=lambda job: job["metadata"]["creationTimestamp"])
    if not (selector := selector_of(obj)):
        raise ValueError(f"{target} selects no pods, so it has no log")
    if not (pods := (await client.list(Pod, target.namespace, label_selector=selector)).items):
        raise ValueError(f"{target} has no pods")
    return sorted(pods, key=_rank)


def default_container(pod: Pod) -> str:
    return pod.metadata.annotations.get(_DEFAULT_CONTAINER) or pod.spec.containers[0].name


def _rank(pod: Pod) -> tuple[bool, ...]:
    return pod.is_deleting, pod.status.phase == "Pending", not is_ready(pod), pod.status.phase == "Failed"
