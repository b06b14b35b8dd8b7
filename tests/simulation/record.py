"""What the store has committed, kept apart from the server: the objects now, every change, and their digest."""

from collections import Counter, defaultdict
from hashlib import sha256
from typing import Any, NamedTuple

from minikube_py.api import Key, controller_of, decode, replace
from minikube_py.api.addons.mkp_v1 import PodBehavior
from minikube_py.api.addons.watchers_v1 import Interception, Watcher
from minikube_py.api.meta.objects import PartialObject
from minikube_py.api.types import apps_v1 as apps
from minikube_py.api.types import core_v1 as core
from minikube_py.api.types.batch_v1 import CronJob, Job
from minikube_py.api.types.discovery_v1 import EndpointSlice

_TYPED = (
    *(apps.Deployment, apps.ReplicaSet, apps.StatefulSet, apps.DaemonSet, Job, CronJob),
    *(core.Pod, core.Node, core.Namespace, core.Service, core.Endpoints, EndpointSlice, core.ResourceQuota),
    *(core.PersistentVolume, core.PersistentVolumeClaim, core.ConfigMap, PodBehavior, Watcher, Interception),
)
_KINDS = {kind.RESOURCE.full_name: kind for kind in _TYPED}


class Violation(Exception):
    """A promise was broken."""


def require(holds, complaint):
    if not holds:
        raise Violation(complaint)


def title(obj):
    return f"{obj.kind} {obj.key}"


class Change(NamedTuple):
    """`old` is None for a creation, and `new` for a removal."""

    revision: int
    time: float
    writer: str
    resource: str
    old: Any
    new: Any

    @property
    def object(self):
        return self.new or self.old

    @property
    def begins_deletion(self):
        return self.old is not None and not self.old.is_deleting and (self.new is None or self.new.is_deleting)


class Record:
    def __init__(self):
        self.revision = 0
        self.revisions = {}  # By the store's key.
        self.by_uid = {}
        self.story = []  # Changes, and between them the time and text of each action and fault.
        self.tally = Counter()  # What has happened or been checked, so that a test can tell that it has.
        self.last_work = 0.0  # When anything but a lease or an expired Event was last written.
        self._objects = defaultdict(dict)
        self._digest = sha256()

    @property
    def digest(self):
        return self._digest.hexdigest()[:16]

    def all(self, kind, namespace=""):
        found = self._objects[kind.RESOURCE.full_name].values()
        return [each for each in found if namespace in ("", each.metadata.namespace)]

    def get(self, kind, name, namespace=""):
        return self._objects[kind.RESOURCE.full_name].get(Key(namespace, name))

    def manager_of(self, obj):
        reference = obj and controller_of(obj)
        return reference and self.by_uid.get(reference.uid)

    def managed_by(self, owner, kind=core.Pod):
        return [each for each in self.all(kind, owner.metadata.namespace) if self.manager_of(each) is owner]

    def workload_of(self, pod):
        owner = self.manager_of(pod)
        return self.manager_of(owner) if isinstance(owner, apps.ReplicaSet) else owner

    def pods_of(self, workload):
        return [pod for pod in self.all(core.Pod, workload.metadata.namespace) if self.workload_of(pod) is workload]

    def absorb(self, revision, write):
        """Gives the change, unless it is only the renewal of a lease or about an Event."""
        require(revision == self.revision + 1, f"revision {revision} follows {self.revision}")
        current = self.revisions.pop(write.key, 0)
        require(write.previous == current, f"a write to {write.key} built on {write.previous} has replaced {current}")
        self.revision = revision
        if not write.deletes:
            self.revisions[write.key] = revision
        write = replace(write, writer=write.writer.partition("\n")[0])
        self._digest.update(f"{write.key} {write.deletes} {write.writer} {write.time}".encode() + write.value)

        resource, *key = write.key.split("/", 2)
        if write.writer == "event-expiry":
            return None
        if resource == "events":
            self.last_work = write.time
            self.story.append((write.time, f"{write.writer} writes {write.key}"))
            return None
        objects, key = self._objects[resource], Key(*key)
        old, new = objects.get(key), None
        if write.deletes:
            del objects[key], self.by_uid[old.metadata.uid]
        else:
            new = objects[key] = decode(_KINDS.get(resource, PartialObject), write.value)
            self.by_uid[new.metadata.uid] = new
        is_lease = resource == "leases.coordination.k8s.io"
        if is_lease and old and new and old.metadata.owner_references == new.metadata.owner_references:
            return None
        self.last_work = write.time
        self.story.append(change := Change(revision, write.time, write.writer, resource, old, new))
        return change
