"""The admission webhook plugins. Mutating webhooks are called one after another, and validating ones concurrently."""

import asyncio
import logging
from functools import cache
from typing import Any, ClassVar

import msgspec

from minikube_py.api import cel
from minikube_py.api.encoding.codec import encode, parse
from minikube_py.api.meta.errors import ApiError, Cause, InternalError
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.meta.resources import Resource
from minikube_py.api.rules.policy_variables import request_variables
from minikube_py.api.types import admissionregistration_v1 as v1
from minikube_py.apiserver.admission.dynamic.attributes import VersionedAttributes, as_sent, as_written
from minikube_py.apiserver.admission.dynamic.matching import MatchConditions, Matcher
from minikube_py.apiserver.admission.dynamic.request_values import RequestValues
from minikube_py.apiserver.admission.dynamic.reviews import AdmissionResponse, review
from minikube_py.apiserver.encoding.request_body import check_shape
from minikube_py.apiserver.kinds.admissionregistration.webhooks import Webhook
from minikube_py.apiserver.patch.json_patch import json_patch
from minikube_py.apiserver.patch.managed_fields import is_well_formed
from minikube_py.apiserver.registry.admission import Attributes, Plugin
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.registry.webhook_client import WebhookError

log = logging.getLogger(__name__)


class _Hook:
    def __init__(self, registry: Registry, spec: Webhook) -> None:
        self.spec = spec
        self._registry = registry
        self.matcher = Matcher(registry, spec)
        self._conditions = cache(lambda: MatchConditions(spec.match_conditions, request_variables()))

    async def match(self, attrs: Attributes) -> VersionedAttributes | None:
        """The write in the version that the webhook wants, or None if the webhook does not match it."""
        version = self.matcher.version_for(attrs)
        if version is None or self._registry.webhooks.skips(self.spec.client_config):
            return None
        versioned = await VersionedAttributes.of(attrs, version)
        try:
            is_wanted = not self.spec.match_conditions or await attrs.ctx.compute(
                lambda: self._conditions().hold(RequestValues(self._registry, versioned))
            )
        except cel.CelError as error:
            if self.spec.failure_policy == "Ignore":
                return None
            raise attrs.forbidden(str(error)) from None
        return versioned if is_wanted else None

    async def call(self, versioned: VersionedAttributes) -> AdmissionResponse | None:
        """Calls the webhook, and raises unless the write may proceed. Returns None if a failure was ignored."""
        try:
            response = await review(self._registry.webhooks, self.spec, versioned)
        except WebhookError as error:
            self.fail(str(error))
            return None
        if not response.allowed:
            raise response.refusal(self.spec)
        return response

    def fail(self, why: str) -> None:
        message = f'failed calling webhook "{self.spec.name}": {why}'
        if self.spec.failure_policy != "Ignore":
            raise _internal(message)
        log.warning("ignored: %r", message)


class _Webhooks(Plugin):
    kind: ClassVar[type[v1.MutatingWebhookConfiguration | v1.ValidatingWebhookConfiguration]]

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._stored = registry.storage.watch_cache(self.kind.RESOURCE.full_name)
        self._loaded: tuple[int, list[_Hook]] = (-1, [])

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        """Exempts the webhook configurations, so that a broken webhook cannot block its own removal."""
        return resource.group != self.kind.RESOURCE.group

    def _hooks(self) -> list[_Hook]:
        """The webhooks in calling order: by the name of their configuration, and then as listed."""
        if self._loaded[0] != self._stored.revision:
            registry = self._registry
            configurations: list[Any] = sorted(registry.storage.find_all(self.kind), key=lambda each: each.key)
            specs = (spec for each in configurations for spec in each.webhooks)
            hooks = [_Hook(registry, spec) for spec in specs]
            self._loaded = self._stored.revision, hooks
        return self._loaded[1]


class MutatingAdmissionWebhook(_Webhooks):
    configured_by = kind = v1.MutatingWebhookConfiguration

    async def mutate(self, attrs: Attributes) -> None:
        if not (hooks := [each for each in self._hooks() if each.matcher.may_match(attrs)]):
            return
        original = attrs.object
        attrs.object = shown = await attrs.ctx.compute(lambda: as_sent(attrs))
        last_saw: dict[_Hook, Any] = {}
        for hook in hooks:
            was_called = await _call_mutating(hook, attrs)
            if was_called and getattr(hook.spec, "reinvocation_policy", None) == "IfNeeded":
                last_saw[hook] = attrs.object
        if attrs.object is shown:
            attrs.object = original
            return
        # The built-in plugins run again, since a webhook may have added something such as a container.
        await self._registry.admission.mutate_before(self, attrs)
        for hook, seen in last_saw.items():
            if attrs.object != seen:
                await _call_mutating(hook, attrs)
        attrs.object = as_written(attrs)


class ValidatingAdmissionWebhook(_Webhooks):
    configured_by = kind = v1.ValidatingWebhookConfiguration

    async def validate(self, attrs: Attributes) -> None:
        if not (hooks := self._hooks()):
            return
        wanted = [(hook, versioned) for hook in hooks if (versioned := await hook.match(attrs))]
        if len(wanted) == 1:  # It needs no task of its own.
            await wanted[0][0].call(wanted[0][1])
            return
        for outcome in await asyncio.gather(
            *(hook.call(versioned) for hook, versioned in wanted), return_exceptions=True
        ):
            if isinstance(outcome, BaseException):
                raise outcome


async def _call_mutating(hook: _Hook, attrs: Attributes) -> bool:
    """Calls one mutating webhook if it matches, and applies its patch. Returns whether it was called."""
    if (versioned := await hook.match(attrs)) is None:
        return False
    if (response := await hook.call(versioned)) and response.patch:
        try:
            check_shape(response.patch, "the patch")
            operations = msgspec.json.decode(response.patch, type=list[Json] | None)
        except (ApiError, msgspec.DecodeError, UnicodeDecodeError) as error:
            hook.fail(f"received undecodable patch in webhook response: {error}")
        else:
            if operations:
                await _patch(hook.spec.name, versioned, operations)
    return True


async def _patch(name: str, versioned: VersionedAttributes, operations: list[Json]) -> None:
    """Applies a webhook's patch. As in Kubernetes, no manager owns the result, and a bad patch is never ignored."""
    attrs, before = versioned.attrs, versioned.attrs.object
    if before is None:
        raise _internal(
            f'admission webhook "{name}" attempted to modify the object, which is not supported for this operation'
        )
    unpatched = encode(parse(versioned.object_json))  # With its keys in the order that the patched one will have.
    try:
        if (patched := encode(json_patch(parse(unpatched), operations))) == unpatched:
            return
        sent = await versioned.decoded(patched)
    except ApiError as error:
        raise _internal(f'the patch from admission webhook "{name}" does not fit: {error.message}') from None
    versioned.replace_object(sent)
    managers = tuple(attrs.object.metadata.managed_fields)
    if managers != before.metadata.managed_fields and not is_well_formed(managers):
        attrs.ctx.warnings.append(f'admission webhook "{name}" made .metadata.managedFields invalid, so it is kept')
        managers = before.metadata.managed_fields
    attrs.object = with_metadata(attrs.object, managed_fields=managers)


def _internal(message: str) -> InternalError:
    return InternalError(f"Internal error occurred: {message}", {}, [Cause("", "", message)])
