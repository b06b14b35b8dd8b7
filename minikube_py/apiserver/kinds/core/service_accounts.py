"""ServiceAccounts, and the subresource `token` that issues their tokens."""

import dataclasses
import time
from collections.abc import Sequence

from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Response
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import BadRequest, Conflict, Invalid, NotFound
from minikube_py.api.meta.objects import Object, ObjectT, with_metadata
from minikube_py.api.meta.resources import Resource, group_of
from minikube_py.api.meta.times import Time
from minikube_py.api.types import authentication_v1 as v1
from minikube_py.api.types.core_v1 import ObjectReference, Pod, Secret, ServiceAccount
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.auth import tokens
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.handlers.creation import posted
from minikube_py.apiserver.handlers.preconditions import check_name_parameter
from minikube_py.apiserver.kinds.shared import token_lifetime_errors
from minikube_py.apiserver.patch import managed_fields
from minikube_py.apiserver.registry.defaults import fill
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy

_TOKEN_REQUESTS = Resource("authentication.k8s.io/v1", "TokenRequest", "TokenRequest")


class _TokenRequests(Strategy[v1.TokenRequest]):
    """What managedFields need to know of a TokenRequest."""

    type = v1.TokenRequest
    resource = _TOKEN_REQUESTS


_TRACKED = _TokenRequests()


class IssueToken(SubresourceHandler):
    name = "token"
    verbs = ("create",)
    type = v1.TokenRequest

    async def serve(self, registry: Registry, ctx: RequestContext) -> Response:
        sent = posted(registry, ctx, v1.TokenRequest)
        sent = replace(sent, spec=fill(sent.spec, expiration_seconds=3600))
        tracking, now = dataclasses.replace(ctx, strategy=_TRACKED), registry.clock.timestamp()
        sent = await registry.admission.admit(ctx, managed_fields.update(tracking, None, sent, now))
        account = _existing(registry, ServiceAccount, ctx.request.name, ctx.request.namespace)
        spec = fill(sent.spec, audiences=registry.settings.audiences, expiration_seconds=3600)
        seconds = spec.expiration_seconds or 0
        _check_account(sent.metadata, account.metadata)
        if errors := list(token_lifetime_errors("spec.expirationSeconds", seconds)):
            raise Invalid.of(_TOKEN_REQUESTS.kind, _TOKEN_REQUESTS.group, "", errors)
        bound = _bound_object(registry, account, spec.bound_object_ref) if spec.bound_object_ref else None

        expires = int(time.time()) + seconds
        if isinstance(bound, Secret) and "legacy" in (ctx.request.parameters or ()):  # As the token controller asks.
            token = registry.tokens.issue_legacy(account, bound)
        else:
            token = registry.tokens.issue(account, spec.audiences, expires, bound)
        status = v1.TokenRequestStatus(token=token, expiration_timestamp=Time.at(expires))
        meta = account.metadata
        reply = with_metadata(
            v1.TokenRequest(metadata=sent.metadata, spec=spec, status=status),
            name=meta.name,
            namespace=meta.namespace,
            uid=meta.uid,
            creation_timestamp=now,
        )
        return Response(encode(reply), 201, warnings=tuple(ctx.warnings))


def _check_account(sent: ObjectMeta, account: ObjectMeta) -> None:
    if sent.namespace not in ("", account.namespace):
        raise BadRequest("the namespace of the provided object does not match the namespace sent on the request")
    if sent.name not in ("", account.name):
        wrong = check.invalid("metadata.name", sent.name, "must match the service account name if specified")
        raise Invalid.of(_TOKEN_REQUESTS.kind, _TOKEN_REQUESTS.group, account.name, [wrong])
    if sent.uid not in ("", account.uid):
        why = f"the UID in the token request ({sent.uid}) does not match the UID of the service account ({account.uid})"
        raise Conflict.of(_TOKEN_REQUESTS, account.name, why)


def _bound_object(registry: Registry, account: ServiceAccount, reference: v1.BoundObjectReference) -> Object:
    group, version = group_of(reference.api_version), reference.api_version.rpartition("/")[2]
    if group or (kind := tokens.BINDABLE.get(reference.kind)) is None:
        raise BadRequest(f"cannot bind token to object of type {group}/{version}, Kind={reference.kind}")
    check_name_parameter(reference.name)
    found = _existing(registry, kind, reference.name, account.metadata.namespace if kind.RESOURCE.namespaced else "")
    if isinstance(found, Pod) and found.spec.service_account_name != account.metadata.name:
        raise BadRequest(
            f'cannot bind token for serviceaccount "{account.metadata.name}" '
            "to pod running with different serviceaccount name."
        )
    if reference.uid not in ("", found.metadata.uid):
        why = f"the UID in the bound object reference ({reference.uid}) does not match the UID in record"
        by_kind = replace(kind.RESOURCE, plural=reference.kind)
        raise Conflict.of(by_kind, reference.name, f"{why}. The object might have been deleted and then recreated")
    return found


def _existing(registry: Registry, kind: type[ObjectT], name: str, namespace: str) -> ObjectT:
    if (found := registry.storage.find(kind, name, namespace)) is None:
        raise NotFound.of(kind.RESOURCE, name)
    return found


ENFORCES_SECRETS = "kubernetes.io/enforce-mountable-secrets"


class ServiceAccounts(Strategy[ServiceAccount]):
    type = ServiceAccount
    columns = (Column("Secrets", lambda account: len(account.secrets)), AGE)
    subresources = (IssueToken(),)
    returns_deleted_object = True

    def default(self, account: ServiceAccount) -> ServiceAccount:
        """Keeps only the name of each secret, since it must be in the account's own namespace."""
        return replace(account, secrets=tuple(ObjectReference(name=each.name) for each in account.secrets))

    def update_warnings(self, old: ServiceAccount, new: ServiceAccount) -> Sequence[str]:
        return () if ENFORCES_SECRETS in old.metadata.annotations else self.warnings(new)

    def warnings(self, account: ServiceAccount) -> Sequence[str]:
        if ENFORCES_SECRETS not in account.metadata.annotations:
            return ()
        advice = "prefer separate namespaces to isolate access to mounted secrets"
        return [f"metadata.annotations[{ENFORCES_SECRETS}]: deprecated in v1.32+; {advice}"]
