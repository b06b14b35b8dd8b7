"""A write as webhooks and policies see it: plain JSON, in the version that they asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from minikube_py.api.codec import encode, parse
from minikube_py.api.fields import Json
from minikube_py.api.objects import with_metadata
from minikube_py.api.resources import group_of
from minikube_py.apiserver import bodies
from minikube_py.apiserver.admission.chain import Attempt
from minikube_py.apiserver.call import Call
from minikube_py.apiserver.endpoints import Endpoint, View
from minikube_py.apiserver.intake import check_shape
from minikube_py.apiserver.preconditions import addressed
from minikube_py.apiserver.strategy import Strategy


@dataclass
class Subject:
    attempt: Attempt
    strategy: Strategy[Any]  # Of the version that is shown.
    object: Json | None
    old: Json | None

    @classmethod
    async def of(cls, attempt: Attempt, strategy: Strategy[Any]) -> "Subject":
        return cls(
            attempt,
            strategy,
            await _shown(attempt.call, attempt.object, strategy),
            await _shown(attempt.call, attempt.old, strategy),
        )

    @cached_property
    def request(self) -> Json:
        """An AdmissionRequest, less its UID and its objects."""
        call, user = self.attempt.call, self.attempt.call.user
        request, own = call.request, call.strategy
        name = request.name or self.attempt.object.metadata.name
        who = {"username": user.name, "uid": user.uid, "groups": user.groups, "extra": dict(user.extra)}
        fields = {
            "kind": _kind(self.strategy, request.subresource),
            "resource": _resource(self.strategy),
            "subResource": request.subresource,
            "requestKind": _kind(own, request.subresource),
            "requestResource": _resource(own),
            "requestSubResource": request.subresource,
            "name": name,
            "namespace": name if own.resource.full_name == "namespaces" else request.namespace,
            "operation": self.attempt.operation,
            "userInfo": _without_empty(who),
            "options": _options(self.attempt),
        }
        return _without_empty(fields) | {"dryRun": request.dry_run}

    async def replace_object(self, body: bytes) -> None:
        """Makes the write be of this object. Like a client, a webhook changes only what the endpoint writes."""
        attempt, call = self.attempt, self.attempt.call
        own, endpoint = call.strategy, _endpoint(call)
        check_shape(body, "the object")
        quiet = Call(call.user, own.resource.request("update", field_validation="Ignore"), self.strategy)
        if endpoint.type is not None:
            sent: Any = bodies.decode(endpoint.type, body, quiet)
        else:
            sent = await call.compute(lambda: self.strategy.default(self.strategy.decode(body, quiet)))
            sent = await _converted(call, sent, self.strategy, own)
        sent = addressed(call, sent)
        if attempt.old is None or not isinstance(endpoint, View):
            attempt.object = sent
        elif endpoint.type is not None:
            attempt.object = endpoint.write(own, attempt.object, sent)
        else:
            written = endpoint.write(own, attempt.old, sent)
            attempt.object = with_metadata(written, managed_fields=sent.metadata.managed_fields)


def _endpoint(call: Call) -> Endpoint:
    return call.strategy.endpoints[call.request.subresource]


async def _shown(call: Call, obj: Any, strategy: Strategy[Any]) -> Json | None:
    if obj is None:
        return None
    if (endpoint := _endpoint(call)).type is None:
        data = strategy.encode(await _converted(call, obj, call.strategy, strategy))
    else:
        data = encode(endpoint.read(obj) if isinstance(endpoint, View) else obj)
    shown: Json = parse(data)
    return shown


async def _converted(call: Call, obj: Any, source: Strategy[Any], target: Strategy[Any]) -> Any:
    return obj if source is target else await source.while_converting(call, lambda: target.load(source.to_storage(obj)))


def _kind(strategy: Strategy[Any], subresource: str) -> Json:
    own_type = strategy.endpoints[subresource].type
    empty = own_type() if own_type else strategy.empty
    return {"group": group_of(empty.api_version), "version": empty.api_version.rpartition("/")[2], "kind": empty.kind}


def _resource(strategy: Strategy[Any]) -> Json:
    resource = strategy.resource
    return {"group": resource.group, "version": resource.version, "resource": resource.plural}


def _options(attempt: Attempt) -> Json:
    request = attempt.call.request
    if attempt.operation == "DELETE":
        given = bodies.parse_object(request.body or b"{}")
    else:
        given = _without_empty({"fieldManager": request.field_manager, "fieldValidation": request.field_validation})
    header = {"kind": f"{attempt.operation.title()}Options", "apiVersion": "meta.k8s.io/v1"}
    return given | header | ({"dryRun": ["All"]} if request.dry_run else {})


def _without_empty(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}
