"""ControllerRevisions: the earlier templates of a StatefulSet or a DaemonSet."""

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.objects import controller_of
from minikube_py.api.meta.resources import group_of, qualified
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.apps_v1 import ControllerRevision
from minikube_py.apiserver.encoding.tables import AGE, NONE, Column
from minikube_py.apiserver.registry.strategy import Strategy


def _controller(revision: ControllerRevision, now: float) -> str:
    owner = controller_of(revision)
    return f"{qualified(owner.kind.lower(), group_of(owner.api_version))}/{owner.name}" if owner else NONE


class ControllerRevisions(Strategy[ControllerRevision]):
    type = ControllerRevision
    columns = (Column("Controller", _controller), Column("Revision", lambda each, _: each.revision), AGE)

    def validate(self, revision: ControllerRevision) -> Errors:
        if revision.data is None:
            yield check.required("data", "data is mandatory")
        elif not isinstance(revision.data, dict):
            yield check.required("data", "data must be a valid JSON object")
        yield from check.non_negative("revision", revision.revision)

    def validate_update(self, old: ControllerRevision, new: ControllerRevision) -> Errors:
        return check.immutable("data", old.data, new.data)
