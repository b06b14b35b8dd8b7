"""Syncs each pod on this agent's nodes and writes its status, like the kubelet's pod workers and status manager."""

import asyncio
from math import inf

from minikube_py.api import Key, NotFound, replace
from minikube_py.api.addons.mkp_v1 import PodBehavior
from minikube_py.api.rules.pod_behaviors import matches
from minikube_py.api.rules.pod_dependencies import volume_dependencies
from minikube_py.api.rules.pods import REJECTED, hostname_error, is_active, is_finished, runs_processes
from minikube_py.api.types.core_v1 import Node, PersistentVolumeClaim, Pod, PodSpec, PodStatus
from minikube_py.runtime import Manager
from minikube_py.runtime.index import by_node

from ..addresses import AddressPools
from ..behaviors import Behaviors
from ..cri import ProcessOptions, containers_of
from ..nodes import AGENT, NodeManager, address_of
from ..pod_dependencies import DependencyTracker
from ..runtimes import Runtimes
from .actions import ActionExecutor
from .allocation import Allocations, RefusalBackOff
from .lifecycle import active_until, is_complete, is_terminating, next_action, next_deadline
from .record import PodRecord, recovered
from .resize import Resizer
from .status import DEADLINE_MESSAGE, pod_status, rejected_status
from .termination import settle_message

_NO_SPEC = PodSpec()  # A write of the status ignores the spec, so it need not be sent.


class PodWorkers:
    def __init__(
        self, manager: Manager, node_manager: NodeManager, behaviors: Behaviors, processes: ProcessOptions
    ) -> None:
        self.pods = manager.informer(Pod)
        self.records: dict[str, PodRecord] = {}  # By UID.
        self._node_manager = node_manager
        self._addresses = manager.shared(AddressPools).pods
        self._runtimes = Runtimes(manager, behaviors, processes, self)
        self._clock = manager.clock
        self._client = manager.client(AGENT)
        self._events = manager.recorder(AGENT)
        self._on_node = self.pods.index(by_node)
        self._controller = manager.controller("pods", self.reconcile, workers=256)
        self._deleted: dict[Key, list[str]] = {}  # The UIDs of deleted pods that still have records.
        self._dependencies = DependencyTracker(manager, self._controller.enqueue)
        self._executor = ActionExecutor(manager, self._dependencies, behaviors)
        self._allocations = Allocations(self._controller.enqueue)
        self._refusals = RefusalBackOff()
        self._resizer = Resizer(self._allocations, self._events)
        self._followers: dict[str, asyncio.Event] = {}
        self.pods.on_change(self._pod_changed)
        node_manager.nodes.on_change(self._node_changed)
        manager.informer(PodBehavior).on_change(self._rule_changed)
        manager.on_start(self._recover)

    def next_change(self, uid: str) -> asyncio.Event:
        """An event that is set when this pod is next synced, prints output or is removed. The pod needs a record."""
        return self._followers.setdefault(uid, asyncio.Event())

    def changed(self, pod: Key) -> None:
        self._controller.enqueue(pod)

    def notify_followers(self, uid: str) -> None:
        if changed := self._followers.pop(uid, None):
            changed.set()

    def find(self, key: Key, uid: str) -> Pod:
        """Returns the pod that a log or exec request names, or raises NotFound if this agent does not run it."""
        pod = self.pods.get(key)
        if pod is None or pod.metadata.uid != uid or not self._node_manager.served(pod.spec.node_name):
            raise NotFound.of(Pod.RESOURCE, key.name)
        return pod

    async def reconcile(self, key: Key) -> float | None:
        # Deleted pods are removed here, so that a removal never overlaps a sync of the same pod.
        for uid in self._deleted.pop(key, ()):
            await self._remove(uid)
        if (pod := self.pods.get(key)) is None:
            return None
        if (node := self._node_manager.served(pod.spec.node_name)) is None or not (host_ip := address_of(node)):
            return None
        record = self._record_of(pod)
        if not record.is_admitted and is_active(pod) and not await self._admit(pod, node, record):
            return None
        if record.is_admitted and pod.metadata.generation > 1 and not is_terminating(pod, record):
            self._resizer.begin(pod, node, record)
        resync_at = await self._advance(pod, record, host_ip)
        self._resizer.finish(pod, record)
        self.notify_followers(pod.metadata.uid)
        if not _has_final_status(pod):
            await self._report(pod, record, pod_status(pod, record, host_ip, self._clock.timestamp()))
        can_remove = pod.is_deleting and not any(entry.is_running for entry in record.containers.values())
        if can_remove and pod.metadata.deletion_grace_period_seconds:
            uid = pod.metadata.uid
            await self._client.delete(Pod, key.name, key.namespace, uid=uid, grace_seconds=0, missing_ok=True)
        return None if resync_at == inf else max(resync_at - self._clock.now(), 0)

    async def _admit(self, pod: Pod, node: Node, record: PodRecord) -> bool:
        """Admits the pod or refuses it, unless the refusal has to wait for its `refusal_time`."""
        if refusal := self._allocations.admit(pod, node):
            # The scheduler may have seen a change of the node that this agent's cache has yet to show.
            latest = await self._client.find(Node, node.metadata.name)
            if self.pods.get(pod.key) is not pod:
                return False  # The change has queued it again.
            refusal = self._allocations.admit(pod, latest or node)
        now = self._clock.now()
        if refusal is None:
            record.is_admitted, record.accepted = True, now
            return True
        if record.refusal_time is None:
            record.refusal_time = self._refusals.refusal_time(pod, now)
        if now < record.refusal_time:
            self._controller.queue.add_after(pod.key, record.refusal_time - now)
            await self._report(
                pod, record, replace(pod.status, reason=refusal.reason, message=REJECTED + refusal.message)
            )
        else:
            await self._report(pod, record, rejected_status(pod, refusal, self._clock.timestamp()))
            self._events.warning(pod, refusal.reason, refusal.message, host=pod.spec.node_name)
        return False

    async def _report(self, pod: Pod, record: PodRecord, status: PodStatus) -> None:
        record.reported = status
        if status != pod.status:
            await self._client.write("update", replace(pod, spec=_NO_SPEC, status=status), subresource="status")

    async def _advance(self, pod: Pod, record: PodRecord, host_ip: str) -> float:
        """Takes every action that is due, and returns when the next will be."""
        self._dependencies.forget(pod.key)
        for entry in record.containers.values():
            entry.create_error = None
        is_blocked = False
        while True:
            now, resync_at = self._clock.now(), inf
            for container, _ in containers_of(pod):
                resync_at = min(resync_at, self._executor.observe(pod, container, record))
                if (run := record.containers[container.name].run) and run.termination and not run.is_message_settled:
                    await settle_message(pod, container, record, run)
            self._check_termination(pod, record, now)
            if not is_blocked and not record.ip and record.stop_by == inf:
                is_blocked = not (await self._mount(pod) and await self._create_sandbox(pod, record, host_ip))
            if (todo := next_action(pod, record, now)) is None:
                break
            await self._executor.take(todo, pod, record)
        if not is_blocked and not any(entry.create_error for entry in record.containers.values()):
            self._dependencies.forget(pod.key)
        return min(resync_at, next_deadline(pod, record, now))

    def _check_termination(self, pod: Pod, record: PodRecord, now: float) -> None:
        is_late = now >= active_until(pod, record) and not record.is_past_deadline
        if is_late and not is_finished(pod) and not is_complete(pod, record):
            record.is_past_deadline = True
            self._events.normal(pod, "DeadlineExceeded", DEADLINE_MESSAGE, host=pod.spec.node_name)
        if is_terminating(pod, record):
            grace = pod.metadata.deletion_grace_period_seconds
            if grace is None:
                grace = pod.spec.termination_grace_period_seconds or 0
            record.stop_by = min(record.stop_by, now + grace)

    async def _mount(self, pod: Pod) -> bool:
        unmet = await self._dependencies.unmet(pod, volume_dependencies(pod))
        for dependency, why in unmet:
            what = f'MountVolume.SetUp failed for volume "{dependency.volume}" :'
            if dependency.kind is PersistentVolumeClaim:
                what = "Unable to attach or mount volumes:"
            self._events.warning(pod, "FailedMount", f"{what} {why}", host=pod.spec.node_name)
        return not unmet

    async def _create_sandbox(self, pod: Pod, record: PodRecord, host_ip: str) -> bool:
        if error := hostname_error(pod):
            message = f"Failed to create pod sandbox: {error}"
            self._events.warning(pod, "FailedCreatePodSandBox", message, host=pod.spec.node_name)
        else:
            record.ip = await record.runtime.create_sandbox(pod, host_ip)
        return not error

    def _record_of(self, pod: Pod) -> PodRecord:
        if (record := self.records.get(pod.metadata.uid)) is None:
            # The pod may have run already: before a restart of the agent, or in a snapshot's cluster.
            runtime, now = self._runtimes.of(pod), self._clock.now()
            record = recovered(pod, runtime, now) if _may_have_run(pod) else PodRecord(runtime, now)
            self.records[pod.metadata.uid] = record
            if record.is_admitted and not is_finished(pod):
                self._allocations.hold(pod, record)
        record.add_containers(pod)
        return record

    async def _recover(self) -> None:
        """Rebuilds the pods' records at start-up, also on stopped nodes, whose pods still hold addresses."""
        for pod in self.pods:
            if self._node_manager.is_served_elsewhere(pod.spec.node_name):
                # The IP is from this pool if this agent once served the node.
                self._addresses.mark_taken(pod.status.pod_ip)
            elif pod.spec.node_name and _may_have_run(pod):
                self._record_of(pod)
        self._runtimes.discard_all_but(self.pods)

    async def _remove(self, uid: str) -> None:
        record = self.records.pop(uid)
        self.notify_followers(uid)
        await record.runtime.remove_sandbox(uid)

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        # Room is freed here and not in a sync, so that it is free before any pod that the scheduler put in it is seen.
        if new is not None and is_finished(new):
            self._allocations.release(new)
        if old is not None and (new is None or new.metadata.uid != old.metadata.uid):
            self._allocations.release(old)
            self._dependencies.forget(old.key)
            self._controller.queue.cancel_timer(old.key)
            if old.metadata.uid in self.records:
                self._deleted.setdefault(old.key, []).append(old.metadata.uid)
                self._controller.enqueue(old.key)
        if old is None and new is not None and new.status.pod_ip:
            # A pod created with an IP comes from a snapshot. Its node may be stopped.
            self._addresses.mark_taken(new.status.pod_ip)
        if new is not None and new.spec.node_name and not (old and self._is_own_status(old, new)):
            self._controller.enqueue(new.key)

    def _is_own_status(self, old: Pod, new: Pod) -> bool:
        """Whether all that changed is the status that this agent wrote."""
        record = self.records.get(new.metadata.uid)
        return (
            record is not None
            and new.status == record.reported
            and not new.is_deleting
            and old.metadata.generation == new.metadata.generation
            and (old.metadata.labels, old.metadata.annotations) == (new.metadata.labels, new.metadata.annotations)
        )

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if new is not None and (old is None or _as_host(old) != _as_host(new)):
            for pod in self._on_node[new.metadata.name]:
                self._controller.enqueue(pod.key)

    def _rule_changed(self, old: PodBehavior | None, new: PodBehavior | None) -> None:
        """Resyncs the pods that a PodBehavior matches. Removing a failure also ends the back-off that it caused."""
        rules = [rule for rule in (old, new) if rule]
        lifts = old is not None and (new is None or _failures(old) != _failures(new))
        for pod in self.pods:
            if (record := self.records.get(pod.metadata.uid)) is None:
                continue
            for container, _ in containers_of(pod):
                if any(matches(rule, pod, container) for rule in rules):
                    self._controller.enqueue(pod.key)
                    if lifts and (entry := record.containers.get(container.name)):
                        entry.reset_back_off()


def _may_have_run(pod: Pod) -> bool:
    """Whether there may be runs to recover. A process can start before any status is written."""
    return pod.status.start_time is not None or runs_processes(pod)


def _has_final_status(pod: Pod) -> bool:
    """Whether nothing is left to report. Another writer can finish a pod whose containers still run."""
    if not is_finished(pod):
        return False
    status = pod.status
    containers = (*status.init_container_statuses, *status.container_statuses, *status.ephemeral_container_statuses)
    return not any(each.state.running for each in containers)


def _as_host(node: Node) -> tuple[object, ...]:
    return node.metadata.annotations, address_of(node), node.status.allocatable


def _failures(rule: PodBehavior) -> tuple[object, ...]:
    return rule.spec.match, rule.spec.pull_error, rule.spec.exit, rule.spec.unhealthy_after, rule.spec.run
