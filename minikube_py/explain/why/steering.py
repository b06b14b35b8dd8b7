"""What is wrong with the kinds that act on others: autoscalers, disruption budgets and Interceptions."""

from minikube_py.actions.rollout import condition
from minikube_py.api.addons.watchers_v1 import LOCAL, Interception
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.rules.pods import is_finished
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import Pod
from minikube_py.api.types.policy_v1 import PodDisruptionBudget
from minikube_py.explain.why.facts import Cause, Clues, Examiner, Facts, Subject

# By what an autoscaler's condition says.
_SCALING_REMEDIES = {
    "scale:": "check its scaleTargetRef",
    "target is zero": "scale the target to one or more",
    "missing request": "give every container a request for that resource",
    "multiple HPAs": "keep one autoscaler for these pods",
    "only resource metrics": "use a metric of the type Resource or ContainerResource",
    "unready": "get its pods ready",
    "no metrics returned": "get its pods running",
}


async def _autoscaler(subject: Subject, facts: Facts) -> Clues:
    spec, status = subject.json["spec"], subject.json.get("status", {})
    # While it cannot read its target, the other conditions are left over from before.
    for kind in ("AbleToScale", "ScalingActive"):
        if (found := condition(status, kind)).get("status") == "False":
            remedies = (remedy for text, remedy in _SCALING_REMEDIES.items() if text in found.get("message", ""))
            yield Cause(f"cannot scale: {found.get('message')}", next(remedies, "give it what the message asks for"))
            break
    else:
        if condition(status, "ScalingLimited").get("reason") == "TooManyReplicas":
            yield Cause(f"wants more than its maximum of {spec['maxReplicas']}", "raise maxReplicas")
    for each in await facts.contents(subject.namespace):
        if (each.resource.kind, each.name) == (spec["scaleTargetRef"]["kind"], spec["scaleTargetRef"]["name"]):
            yield await facts.whole(each)


async def _budget(subject: Subject, facts: Facts) -> Clues:
    budget = subject.as_a(PodDisruptionBudget)
    selector, status = Selector.of(budget.spec.selector), budget.status
    pods = [
        each
        for each in await facts.all(Pod, subject.namespace)
        if selector.matches(each.metadata.labels) and not is_finished(each)
    ]
    if not pods:
        yield Cause("its selector matches no pod, so it protects nothing", "change the selector")
    elif (failure := condition(subject.json["status"], "DisruptionAllowed")).get("reason") == "SyncFailed":
        yield Cause(f"allows no eviction: {failure['message']}", "set minAvailable to a number")
    elif not status.disruptions_allowed:
        yield Cause(
            f"allows no eviction: it needs {status.desired_healthy} healthy pods, and has {status.current_healthy}",
            "get its pods ready" if len(pods) > status.desired_healthy else "run more pods, or loosen the budget",
        )
        for pod in pods:
            yield (await facts.subjects(Pod.RESOURCE, subject.namespace))[pod.metadata.uid]


async def _interception(subject: Subject, facts: Facts) -> Clues:
    status = subject.as_a(Interception).status
    if status.phase == "Succeeded":
        return
    if status.phase == "Failed":
        yield Cause(f"its run has failed: {status.message}", f"mend the cause, then `mkp watcher rerun {subject.name}`")
    elif status.message.startswith("waiting: "):
        yield Cause(f"its run is {status.message}", "provide that, and it goes on by itself")
    elif status.next_attempt:
        yield Cause(f"its call is tried again at {status.next_attempt}: {status.message}", "mend the receiver")
    if (at := status.job) and at.cluster != LOCAL:
        command = f"mkp why job/{at.name} -n {at.namespace}"
        yield Cause(f'its Job in the cluster "{at.cluster}" has not succeeded', f"ask there, with `{command}`")
    elif at and (job := await facts.find(Job.RESOURCE, at.name, at.namespace)):
        yield job


EXAMINERS: dict[str, Examiner] = {
    "horizontalpodautoscalers.autoscaling": _autoscaler,
    "poddisruptionbudgets.policy": _budget,
    "interceptions.mkp.local": _interception,
}
