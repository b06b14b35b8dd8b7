"""ControllerRevisions: the earlier templates of a StatefulSet or a DaemonSet."""

import msgspec
from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.objects import controller_of
from minikube_py.api.meta.resources import group_of, qualified
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.apps_v1 import ControllerRevision
from minikube_py.apiserver.encoding.tables import AGE, NONE, Column
from minikube_py.apiserver.kinds.shared import raw
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy


def _controller(revision: ControllerRevision) -> str:
    owner = controller_of(revision)
    return f"{qualified(owner.kind.lower(), group_of(owner.api_version))}/{owner.name}" if owner else NONE


def _with_spacing_of(body: bytes, revision: ControllerRevision) -> ControllerRevision:
    return replace(revision, data=raw.spaced_as(raw.member(body, "data"), revision.data))


class ControllerRevisions(Strategy[ControllerRevision]):
    type = ControllerRevision
    columns = (Column("Controller", _controller), Column("Revision", lambda each: each.revision), AGE)

    def decode(self, body: bytes, ctx: RequestContext) -> ControllerRevision:
        return _with_spacing_of(body, super().decode(body, ctx))

    def load(self, stored: bytes) -> ControllerRevision:
        return _with_spacing_of(stored, super().load(stored))

    def validate(self, revision: ControllerRevision) -> Errors:
        return check.non_negative("revision", revision.revision)

    def validate_create(self, revision: ControllerRevision) -> Errors:
        if revision.data is None:
            yield check.required("data", "data is mandatory")
        elif not isinstance(revision.data, dict | msgspec.Raw):
            yield check.required("data", "data must be a valid JSON object")

    def validate_update(self, old: ControllerRevision, new: ControllerRevision) -> Errors:
        if encode(old.data) != encode(new.data):
            yield check.invalid("data", new.data, "field is immutable")
