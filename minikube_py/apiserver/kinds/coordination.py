"""coordination.k8s.io/v1."""

from msgspec.structs import replace

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.shared import positive
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy


class Leases(Strategy[Lease]):
    type = Lease
    creates_on_update = True
    needs_version_to_update = True
    columns = (Column("Holder", lambda lease: lease.spec.holder_identity or ""), AGE)

    def prepare_create(self, lease: Lease, ctx: RequestContext) -> Lease:
        return _uncoordinated(lease)

    def prepare_update(self, old: Lease, new: Lease) -> Lease:
        return _uncoordinated(new)

    def validate(self, lease: Lease) -> Errors:
        spec = lease.spec
        yield from positive("spec.leaseDurationSeconds", spec.lease_duration_seconds, "must be greater than 0")
        yield from check.non_negative("spec.leaseTransitions", spec.lease_transitions)


def _uncoordinated(lease: Lease) -> Lease:
    """Drops the fields of coordinated leader election, which is off in Kubernetes 1.34."""
    return replace(lease, spec=replace(lease.spec, strategy=None, preferred_holder=None))


STRATEGIES = (Leases(),)
