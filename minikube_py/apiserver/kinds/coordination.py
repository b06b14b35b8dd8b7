"""coordination.k8s.io/v1."""

from typing import Any

from minikube_py.api import names
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.apiserver import validation as check
from minikube_py.apiserver.strategy import Strategy
from minikube_py.apiserver.tables import AGE, Column
from minikube_py.apiserver.validation import Errors


class Leases(Strategy[Lease]):
    type = Lease
    creates_on_update = True
    needs_version_to_update = True
    columns = (Column("Holder", lambda lease, _: lease.spec.holder_identity or ""), AGE)

    def validate(self, lease: Lease) -> Errors:
        spec = lease.spec
        if spec.lease_duration_seconds is not None and spec.lease_duration_seconds <= 0:
            yield check.invalid("spec.leaseDurationSeconds", spec.lease_duration_seconds, "must be greater than 0")
        yield from check.non_negative("spec.leaseTransitions", spec.lease_transitions)
        if spec.strategy and "/" in spec.strategy:
            yield from check.spelling("spec.strategy", spec.strategy, names.qualified_name)


STRATEGIES: list[Strategy[Any]] = [Leases()]
