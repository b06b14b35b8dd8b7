"""What a request would do, in the terms that RBAC rules are written in."""

from typing import NamedTuple, Self

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Request
from minikube_py.api.meta.errors import BadRequest, Forbidden
from minikube_py.api.meta.resources import Resource, group_of
from minikube_py.api.meta.selectors import Selector
from minikube_py.apiserver.auth.user import User


class Action(NamedTuple):
    """A verb on a resource or on a path. Kubernetes calls this `authorizer.Attributes`."""

    verb: str
    group: str = ""
    resource: str = ""
    subresource: str = ""
    namespace: str = ""
    path: str | None = None
    name: str = ""

    @classmethod
    def of(cls, request: Request) -> Self:
        verb, namespace, name = request.verb, request.namespace, request.name
        if request.path:
            return cls(verb, path=request.path)
        group = group_of(request.api_version)
        if verb in ("list", "watch"):
            name = _selected_name(request)
        elif verb == "deletecollection" or (verb == "create" and not request.subresource):
            name = ""
        elif request.resource == "namespaces" and not group:
            namespace = name  # A namespace is inside itself, so a RoleBinding there can give rights to it.
        return cls(verb, group, request.resource, request.subresource, namespace, None, name)

    @property
    def full_resource(self) -> str:
        return f"{self.resource}/{self.subresource}" if self.subresource else self.resource

    def refusal(self, user: User, reason: str = "") -> Forbidden:
        cannot, because = f"User {quoted(user.name)} cannot {self.verb}", f": {reason}" if reason else ""
        if self.path is not None:
            return Forbidden(f"forbidden: {cannot} path {quoted(self.path)}{because}", {})
        scope = f"in the namespace {quoted(self.namespace)}" if self.namespace else "at the cluster scope"
        why = f"{cannot} resource {quoted(self.full_resource)} in API group {quoted(self.group)} {scope}{because}"
        return Forbidden.of(Resource(f"{self.group}/", "", self.resource), self.name, why)


def quoted(text: str) -> str:
    return encode(text).decode()


def _selected_name(request: Request) -> str:
    """The name that a list or a watch is limited to, if any. As in `Selection`, the field selector has priority."""
    try:
        terms = Selector.parse_fields(request.field_selector)
    except BadRequest:
        return ""
    return next((term.values[0] for term in terms if term[:2] == ("metadata.name", "In")), request.name)
