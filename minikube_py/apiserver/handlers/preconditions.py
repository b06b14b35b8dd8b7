"""Checks that a write is aimed at the object that its sender means: by name, UID and resourceVersion."""

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta.errors import ApiError, BadRequest, Conflict
from minikube_py.api.meta.objects import Object, ObjectT, with_metadata
from minikube_py.api.meta.validation import shown
from minikube_py.api.types.meta_v1 import Preconditions
from minikube_py.apiserver.registry.strategy import RequestContext

_MODIFIED = "the object has been modified; please apply your changes to the latest version and try again"


def check_preconditions(ctx: RequestContext, obj: Object, uid: str | None, resource_version: str | None = None) -> None:
    for name, wanted, actual in (
        ("UID", uid, obj.metadata.uid),
        ("ResourceVersion", resource_version, obj.metadata.resource_version),
    ):
        if wanted and wanted != actual:
            why = f"Precondition failed: {name} in precondition: {wanted}, {name} in object meta: {actual}"
            raise Conflict.of(ctx.strategy.resource, obj.metadata.name, why)


def check_before_delete(ctx: RequestContext, obj: Object, wanted: Preconditions) -> None:
    """Like `check_preconditions`, with the words that Kubernetes uses for a delete."""
    for name, expected, actual, guess in (
        ("UID", wanted.uid, obj.metadata.uid, "deleted and then recreated"),
        ("ResourceVersion", wanted.resource_version, obj.metadata.resource_version, "modified"),
    ):
        if expected is not None and expected != actual:
            why = f"the {name} in the precondition ({expected}) does not match the {name} in record ({actual})"
            by_kind = replace(ctx.strategy.resource, plural=ctx.strategy.resource.kind)
            raise Conflict.of(by_kind, obj.metadata.name, f"{why}. The object might have been {guess}")


def check_version(ctx: RequestContext, old: Object, sent_version: str) -> None:
    if sent_version and not (sent_version.isascii() and sent_version.isdigit()):
        raise ApiError(f"strconv.ParseUint: parsing {shown(sent_version)}: invalid syntax")
    if sent_version not in ("", "0", old.metadata.resource_version):
        raise Conflict.of(ctx.strategy.resource, old.metadata.name, _MODIFIED)


def check_name_parameter(name: str) -> None:
    """Checks a name that comes in a body, and by which a stored object is then looked up."""
    if not name:
        raise BadRequest("Name parameter required.")
    if faults := names.path_segment(name):
        raise BadRequest(f"Name parameter invalid: {shown(name)}: {';'.join(faults)}")


def addressed(ctx: RequestContext, sent: ObjectT) -> ObjectT:
    """Checks the body's kind, name and namespace against the request's address, and fills in those that it lacks."""
    request, meta = ctx.request, sent.metadata
    sent = of_kind(ctx, sent, ctx.strategy.empty if type(sent) is ctx.strategy.type else type(sent)())
    if request.name and meta.name != request.name:
        raise BadRequest(f"the name of the object ({meta.name}) does not match the name on the URL ({request.name})")
    if meta.namespace == request.namespace:
        return sent
    if meta.namespace and request.namespace:
        raise wrong_namespace()
    return with_metadata(sent, namespace=request.namespace)


def of_kind(ctx: RequestContext, sent: ObjectT, wanted: Object) -> ObjectT:
    """Checks the body's kind and apiVersion, and fills them in if it has none."""
    if (sent.kind, sent.api_version) == (wanted.kind, wanted.api_version):
        return sent
    versions = ("", wanted.api_version, *(["policy/v1beta1"] if wanted.kind == "Eviction" else ()))
    if sent.api_version.removeprefix("/") not in versions:
        expected = f"the expected API version ({wanted.api_version})"
        why = f"the API version in the data ({sent.api_version}) does not match {expected}"
    elif sent.kind not in ("", wanted.kind):
        why = f'{sent.kind} in version "{ctx.strategy.resource.version}" cannot be handled as a {wanted.kind}'
    else:
        return replace(sent, kind=wanted.kind, api_version=wanted.api_version)
    if ctx.strategy.has_builtin_schema:  # Its fields were judged by the wrong type.
        ctx.warnings[:] = [each for each in ctx.warnings if not each.startswith("unknown field")]
    raise BadRequest(why)


def wrong_namespace() -> BadRequest:
    return BadRequest("the namespace of the provided object does not match the namespace sent on the request")
