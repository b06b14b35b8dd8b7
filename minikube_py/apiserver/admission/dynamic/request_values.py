"""The values of the CEL variables that describe a write, each made when an expression first needs it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from minikube_py.api import cel
from minikube_py.api.encoding.codec import parse, to_dict
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.apiserver.admission.dynamic.attributes import VersionedAttributes
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.auth.user import AUTHENTICATED, User, account_groups, account_name
from minikube_py.apiserver.flowcontrol.offload import on_loop
from minikube_py.apiserver.registry.registry import Registry

Values = dict[str, Any]


class RequestValues:
    """All the policies that see a write in one version share these."""

    def __init__(self, registry: Registry, versioned: VersionedAttributes, namespace: Namespace | None = None) -> None:
        self._registry = registry
        self._versioned = versioned
        self._namespace = namespace
        self._made: Values = {}

    def of(self, names: Iterable[str], params: Any) -> Values:
        values = {"params": params}
        for name in names:
            if name not in self._made:
                self._made[name] = self._make(name)
            values[name] = self._made[name]
        return values

    def _make(self, name: str) -> Any:
        versioned, ctx = self._versioned, self._versioned.attrs.ctx
        match name:
            case "object":
                return parse(versioned.object_json)
            case "oldObject":
                return parse(versioned.old_json)
            case "request":
                return versioned.request
            case "namespaceObject":
                return self._namespace and _shown(self._namespace)
            case "authorizer":
                return cel.AccessCheck(partial(_decide, self._registry, ctx.user))
            case "authorizer.requestResource":
                return replace(
                    self._make("authorizer"),
                    group=ctx.strategy.resource.group,
                    resource=ctx.strategy.resource.plural,
                    subresource=ctx.request.subresource,
                    namespace=ctx.request.namespace,
                    name=versioned.request.get("name", ""),
                )
        raise KeyError(name)


def names_read_by(expressions: Iterable[cel.Expression | None]) -> frozenset[str]:
    """The variables of the request among those that the expressions read."""
    return frozenset(name for each in expressions if each for name in each.variables) - {"params", "variables"}


def _decide(registry: Registry, user: User, check: cel.AccessCheck) -> cel.Decision:
    if check.service_account:
        account = Key(*check.service_account)
        user = User(account_name(account), (*account_groups(account), AUTHENTICATED))
    action = Action(
        check.verb, check.group, check.resource, check.subresource, check.namespace, check.path or None, check.name
    )
    return cel.Decision(*on_loop(lambda: registry.authorizer.decide(user, action)))


def _shown(namespace: Namespace) -> Json:
    """A namespace as a policy sees it, even through `dyn`."""
    plain = to_dict(with_metadata(namespace, managed_fields=(), owner_references=()))
    return {name: each for name, each in plain.items() if name not in ("kind", "apiVersion")}
