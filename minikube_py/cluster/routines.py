"""Decides when an in-process cluster's clock may leave out rounds of a `Routine`, such as the nodes' heartbeats."""

from itertools import takewhile
from math import inf

from minikube_py.api.rules.nodes import LEASE_NAMESPACE
from minikube_py.api.types.admissionregistration_v1 import MutatingWebhookConfiguration, ValidatingWebhookConfiguration
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.apiserver.server import ApiServer
from minikube_py.runtime import JumpingClock

OWN_INFORMER = "mkp-informer"  # The agent of the built-in controllers' watches, which need only the last heartbeat.

_LEASES = Lease.RESOURCE
_HEARTBEAT = (_LEASES.full_name, LEASE_NAMESPACE, "kubelet")


class RoutineSkipper:
    def __init__(self, server: ApiServer, clock: JumpingClock) -> None:
        self._server, self._storage, self._clock = server, server.storage, clock
        self._seen = 0  # The clock has been told of the changes up to this revision.

    def next_deadline(self, end: float) -> float:
        """When the next timer fires, for a cluster that is idle and will be left alone until `end`."""
        if self._has_changed():
            self._clock.note_change()
        elif not self._are_heartbeats_observed():
            self._clock.skip_routines(end)
        self._seen = self._storage.revision
        return inf if (deadline := self._clock.next_deadline()) is None else deadline

    def _has_changed(self) -> bool:
        """Whether anything but heartbeats has been written."""
        changes = takewhile(lambda each: each.revision > self._seen, reversed(self._storage.history))
        return self._storage.compacted > self._seen or any(
            (each.resource, each.after.key.namespace, each.writer) != _HEARTBEAT for each in changes
        )

    def _are_heartbeats_observed(self) -> bool:
        """Whether a watch or a webhook would see each one."""
        is_watched = any(
            each.resource == _LEASES.plural and each.namespace in ("", LEASE_NAMESPACE) and each.agent != OWN_INFORMER
            for each in self._server.open_watches
        )
        mutating = self._storage.find_all(MutatingWebhookConfiguration)
        validating = self._storage.find_all(ValidatingWebhookConfiguration)
        rules = [rule for each in mutating for webhook in each.webhooks for rule in webhook.rules]
        rules += [rule for each in validating for webhook in each.webhooks for rule in webhook.rules]
        return is_watched or any(
            {"*", _LEASES.group} & set(rule.api_groups)
            and {"*", _LEASES.plural} & {each.partition("/")[0] for each in rule.resources}
            for rule in rules
        )
