"""Examines a pod: what keeps it from running and being ready."""

import re
from collections.abc import AsyncIterator, Iterator

from minikube_py.api.addons.mkp_v1 import PodBehavior
from minikube_py.api.meta.objects import condition_holds, find_condition
from minikube_py.api.rules.images import image_name_error
from minikube_py.api.rules.nodes import is_served, is_simulated, readiness
from minikube_py.api.rules.pod_behaviors import effective_rule
from minikube_py.api.rules.pod_commands import PLAYED_SCHEME
from minikube_py.api.rules.pods import CANNOT_CONFINE, PROCESSES_NOT_ALLOWED, amounts, is_finished, runs_processes
from minikube_py.api.types.core_v1 import Container, ContainerStatus, Node, Pod
from minikube_py.explain.states import pod_state
from minikube_py.explain.why import dependencies, kubelet
from minikube_py.explain.why.facts import ApiObject, Cause, Facts, Results
from minikube_py.explain.why.placement import unschedulable_cause

_RECENT_SECONDS = 600  # The kubelet also resets a container's back-off after this long.
_BAD_SUB_PATH = ("missing value for ", "error SubPath ", "unable to provision SubPath ")
_POD_IN_MESSAGE = re.compile(r" \(pod: .*\)$")  # Without it, the pods of one template have one cause.
_MOST_RESTARTS = 8
_LEAST_MEMORY = 2**20  # Bytes. A runtime needs more than this for itself.
_MESSAGE_LINES = 3  # How much of the end of a termination message is shown.


async def examine(obj: ApiObject, facts: Facts) -> Results:
    pod = obj.typed(Pod)
    if facts.rehearsal:
        async for result in dependencies.pull_secrets(pod, facts):
            yield result
        async for result in dependencies.unfit_mounts(pod, facts):
            yield result
        for cause in _tiny_memory_limits(pod):
            yield cause
    if pod.status.phase == "Succeeded":
        return
    for cause in _unknown_probe_ports(pod):
        yield cause
    if pod.spec.node_name and not is_finished(pod) and (node_cause := await node_problem_of(pod, facts)):
        yield node_cause
        return
    if refusal := kubelet.refusal(pod):
        yield refusal
        return
    if resize := kubelet.pending_resize(pod):
        yield resize
    is_held = False
    if pod.status.phase == "Pending" or any(each.state.waiting for each in pod.status.container_statuses):
        async for result in dependencies.missing(pod, facts):
            is_held = True
            yield result
    elif facts.rehearsal:
        async for result in dependencies.missing_at_next_start(pod, facts):
            yield result
    for cause in _invalid_images(pod) if is_held or not pod.spec.node_name else ():
        yield cause
    if not pod.spec.node_name:
        if not is_held or "persistentvolumeclaim" not in _scheduler_message(pod).lower():
            yield await _unscheduled(pod, facts)
    elif not is_held:
        async for cause in _containers(pod, facts):
            yield cause


async def examine_unmade(pod: Pod, facts: Facts) -> list[Cause]:
    """What would also keep a pod from running, once it could be created."""
    missing = [each async for each in dependencies.missing(pod, facts) if isinstance(each, Cause)]
    return [*missing, *_invalid_images(pod), *_unknown_probe_ports(pod)]


async def node_problem_of(pod: Pod, facts: Facts) -> Cause | None:
    name = pod.spec.node_name
    if (found := await facts.find(Node.RESOURCE, name)) is None:
        problem = f'is bound to the node "{name}", which does not exist'
        gone = Cause(problem, f"`mkp node add {name}`, or delete the pod", path=("spec", "nodeName"))
        return gone if await facts.may_list(Node.RESOURCE) else None
    return node_problem(found.typed(Node), f'its node "{name}"')


def node_problem(node: Node, name_in_text: str) -> Cause | None:
    if is_simulated(node) and not is_served(node):
        return Cause(f"{name_in_text} is stopped", f"`mkp node start {node.metadata.name}`")
    if readiness(node) != "True":
        return Cause(
            f"{name_in_text} is not ready", "bring its kubelet back; `mkp status` shows whether the node agent runs"
        )
    return None


async def behavior_remedy(pod: Pod, container: Container, facts: Facts, *fields: str) -> str:
    """The remedy, if a PodBehavior sets one of these fields for the container."""
    behaviors = await facts.all(PodBehavior)
    rule = next(filter(None, (effective_rule(behaviors, pod, container, field) for field in fields)), None)
    return f'change or delete the PodBehavior "{rule.metadata.name}", which scripts this' if rule else ""


def _scheduler_message(pod: Pod) -> str:
    scheduled = find_condition(pod.status.conditions, "PodScheduled")
    return scheduled.message if scheduled else ""


async def _unscheduled(pod: Pod, facts: Facts) -> Cause:
    if gates := [each.name for each in pod.spec.scheduling_gates]:
        problem, remedy = f"is held by the scheduling gates {', '.join(gates)}", "remove them from spec.schedulingGates"
        return Cause(problem, remedy, path=("spec", "schedulingGates"), severity="warning")
    if node := pod.status.nominated_node_name:
        problem = f'waits for the pods that it preempted to leave "{node}"'
        return Cause(problem, "wait for their grace period to end", may_pass=True)
    if message := _scheduler_message(pod):
        return await unschedulable_cause(pod, message, facts)
    if pod.spec.scheduler_name != "default-scheduler":
        problem = f'waits for the scheduler "{pod.spec.scheduler_name}", which has not looked at it'
        cause = Cause(problem, "run that scheduler, or remove spec.schedulerName", path=("spec", "schedulerName"))
        if facts.rehearsal and any(map(_may_be_a_scheduler, await facts.all(Pod))):
            return cause._replace(problem=f"{problem}, since its program does not run here", severity="warning")
        return cause
    return Cause("has not been looked at by the scheduler yet", "wait a moment; `mkp status` shows whether it runs")


def _may_be_a_scheduler(pod: Pod) -> bool:
    return any("scheduler" in " ".join([each.name, each.image, *each.command]) for each in pod.spec.containers)


def _unknown_probe_ports(pod: Pod) -> Iterator[Cause]:
    """Probes of a named port that their container lacks. Simulation plays no probe, so no status shows them."""
    for container in pod.spec.init_containers + pod.spec.containers:
        probes = {
            "startup": container.startup_probe,
            "readiness": container.readiness_probe,
            "liveness": container.liveness_probe,
        }
        for name, probe in probes.items():
            action = probe and (probe.http_get or probe.tcp_socket)
            if not probe or not action or not isinstance(port := action.port, str):
                continue
            if not port.isdecimal() and port not in (each.name for each in container.ports):
                it = f'the {name} probe of the container "{container.name}"'
                path = (*dependencies.path_of(pod, container), f"{name}Probe")
                yield Cause(
                    f'{it} never passes, since the container has no port named "{port}"',
                    "give one of its ports that name, or use the number",
                    path=(*path, "httpGet" if probe.http_get else "tcpSocket", "port"),
                    # The kubelet does not restart a container whose liveness probe cannot be made.
                    severity="warning" if name == "liveness" else "error",
                )


def _tiny_memory_limits(pod: Pod) -> Iterator[Cause]:
    """Limits that lack their unit. A simulated container needs no memory to start."""
    for container in pod.spec.init_containers + pod.spec.containers:
        size, fraction = divmod(amounts(container.resources.limits)["memory"], 1000)
        if 0 < size < _LEAST_MEMORY and not fraction:  # The API server warns of a fraction.
            problem = f'the container "{container.name}" cannot start within its memory limit of {size} bytes'
            path = (*dependencies.path_of(pod, container), "resources", "limits", "memory")
            yield Cause(problem, "give it a unit, such as Mi", path=path)


async def _containers(pod: Pod, facts: Facts) -> AsyncIterator[Cause]:
    if pod.status.reason == "DeadlineExceeded":
        problem = f"ran past its deadline of {pod.spec.active_deadline_seconds}s"
        yield Cause(problem, "raise activeDeadlineSeconds", path=("spec", "activeDeadlineSeconds"))
        return
    statuses = {each.name: each for each in pod.status.init_container_statuses + pod.status.container_statuses}
    causes = [
        _allowing_for_image(cause, container, statuses[container.name])._replace(
            path=(*dependencies.path_of(pod, container), *cause.path)
        )
        for container in pod.spec.init_containers + pod.spec.containers
        if container.name in statuses and (cause := await _container(pod, container, statuses[container.name], facts))
    ]
    closed = [each.condition_type for each in pod.spec.readiness_gates]
    for gate in (each for each in closed if not condition_holds(pod.status.conditions, each)):
        problem, remedy = f'waits for its readiness gate "{gate}"', "run the controller that sets that condition"
        causes.append(Cause(problem, remedy, path=("spec", "readinessGates"), severity="warning"))
    if not causes and pod.status.phase == "Failed":
        causes.append(Cause(f"has failed: {pod.status.message or pod.status.reason or 'it was stopped'}", "delete it"))
    elif not causes and statuses and pod_state(pod) == ("bad", "Not ready"):
        problem = "is marked as not ready though its containers were, as when a node stops reporting"
        causes.append(Cause(problem, f'check its node "{pod.spec.node_name}"'))
    elif not causes and not statuses:
        causes.append(
            Cause("has not been started yet", "wait a moment; `mkp status` shows whether the node agent runs")
        )
    for cause in causes:
        yield cause


def _allowing_for_image(cause: Cause, container: Container, status: ContainerStatus) -> Cause:
    if not status.container_id.startswith(PLAYED_SCHEME) or "PodBehavior" in cause.remedy:
        return cause
    from minikube_py.explain.why.images import allowing_for_image

    return allowing_for_image(cause, container)


def _invalid_image(container: Container, message: str) -> Cause:
    error = message.rpartition('": ')[2]
    problem = f'the container "{container.name}" has the invalid image name "{container.image}": {error}'
    remedy = "write it as [registry/]repository[:tag][@digest], with the repository in lower case"
    return Cause(problem, remedy, path=("image",))


def _invalid_images(pod: Pod) -> Iterator[Cause]:
    """What the kubelet would find, were the pod to get that far."""
    for container in () if runs_processes(pod) else pod.spec.init_containers + pod.spec.containers:
        if container.image and (error := image_name_error(container.image)):
            yield _invalid_image(container, error)._replace(path=(*dependencies.path_of(pod, container), "image"))


def _command_field(container: Container) -> tuple[str]:
    return ("args",) if container.args else ("command",)


async def _container(pod: Pod, container: Container, status: ContainerStatus, facts: Facts) -> Cause | None:
    it, waiting = f'the container "{container.name}"', status.state.waiting
    reason = waiting.reason if waiting else ""
    if waiting and reason == "InvalidImageName":
        return _invalid_image(container, waiting.message)
    if reason == "ErrImageNeverPull":
        remedy = await behavior_remedy(pod, container, facts, "pull_error") or "load it, or change imagePullPolicy"
        problem = f'{it} may not pull the image "{container.image}", which its node lacks ({reason})'
        return Cause(problem, remedy, path=("image",))
    if reason in ("ErrImagePull", "ImagePullBackOff"):
        remedy = (
            await behavior_remedy(pod, container, facts, "pull_error") or "check the image's name, tag and pull secret"
        )
        return Cause(f'{it} cannot pull the image "{container.image}" (ImagePullBackOff)', remedy, path=("image",))
    if reason == PROCESSES_NOT_ALLOWED:
        remedy = "`mkp down`, then `mkp up --allow-processes`, which lets whoever may create pods run programs as you"
        return Cause(f"{it} would run as a process, and this cluster does not allow that", remedy)
    if waiting and reason == CANNOT_CONFINE:
        return Cause(f"{it} would run confined, and this machine does not allow that", waiting.message)
    ended = status.state.terminated or status.last_state.terminated
    if ended and not status.state.running and ended.reason == "StartError":
        return Cause(f"{it} cannot start: {ended.message}", "change what the message names")
    if waiting and waiting.message.startswith(_BAD_SUB_PATH):
        remedy = "give each variable in it a value, so that it is a relative path without `..`"
        return Cause(f"{it} has a bad subPathExpr: {waiting.message}", remedy, path=("volumeMounts",))
    if crash := await _crash(pod, container, status, facts):
        return crash
    if waiting and reason not in ("ContainerCreating", "PodInitializing"):
        problem = f"{it} cannot start: {reason}: {_POD_IN_MESSAGE.sub('', waiting.message)}"
        path = ("securityContext", "runAsUser") if "runAsUser" in waiting.message else ()
        return Cause(problem, "change what the message names", path=path)
    if waiting and condition_holds(pod.status.conditions, "Initialized"):
        remedy = await behavior_remedy(pod, container, facts, "pull_time") or "wait"
        return Cause(f'{it} is still being created from the image "{container.image}"', remedy, may_pass=True)
    if not status.state.running or status.ready:
        return None
    if container in pod.spec.init_containers and not container.restart_policy:
        return Cause(
            f'the init container "{container.name}" has not finished',
            await behavior_remedy(pod, container, facts, "exit") or "read its log",
            path=_command_field(container),
            may_pass=True,
        )
    remedy = await behavior_remedy(pod, container, facts, "ready_after", "unhealthy_after")
    remedy = remedy or "check its readiness probe and its log"
    return Cause(f"{it} is running but not ready", remedy, path=("readinessProbe",), may_pass=True)


async def _crash(pod: Pod, container: Container, status: ContainerStatus, facts: Facts) -> Cause | None:
    if (ended := status.state.terminated or status.last_state.terminated) is None or ended.finished_at is None:
        return None
    is_looping = status.state.waiting is not None and status.state.waiting.reason == "CrashLoopBackOff"
    if not is_looping and (
        not ended.exit_code or (status.state.running and facts.now - ended.finished_at.epoch > _RECENT_SECONDS)
    ):
        return None
    once = "has failed" if status.state.terminated else "has crashed lately"
    state = "is in a crash loop (CrashLoopBackOff)" if is_looping else once
    remedy = await behavior_remedy(pod, container, facts, "exit", "unhealthy_after")
    is_scripted = bool(remedy)
    if ended.reason == "OOMKilled":
        remedy = remedy or "raise its memory limit"
    log = f"mkp logs {pod.metadata.name} -n {pod.metadata.namespace} -c {container.name}"
    log += "" if status.state.terminated else " --previous"
    return Cause(
        f'the container "{container.name}" {state}: it exited with code {ended.exit_code} ({ended.reason})',
        remedy or f"read its log with `{log}`",
        tuple(f"It said: {line}" for line in ended.message.strip().splitlines()[-_MESSAGE_LINES:]),
        path=_command_field(container),
        may_pass=is_scripted and status.restart_count < _MOST_RESTARTS,  # A rule's `times` may run out.
    )
