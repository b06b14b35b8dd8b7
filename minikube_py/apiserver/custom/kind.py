"""What the versions of one custom kind share: their schemas, and conversion between them."""

import re
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from typing import TypeVar

from msgspec.structs import replace

from minikube_py.api.meta.errors import ApiError
from minikube_py.api.meta.model import Json
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition
from minikube_py.apiserver.custom.conversion import ConversionWebhook
from minikube_py.apiserver.custom.objects import CustomObject, json_prefix, parsed
from minikube_py.apiserver.kinds.apiextensions.schema.pruning import Pruning, fill_defaults
from minikube_py.apiserver.kinds.apiextensions.schema.tree import root_of
from minikube_py.apiserver.registry.webhook_client import WebhookClient

R = TypeVar("R")

_REVISION = re.compile(rb'\{"resourceVersion":"(\d+)"')

# The webhook's results so far within `while_converting`, by the object's JSON and the target version.
_Answers = dict[tuple[bytes, str], CustomObject | ApiError]
_answers = ContextVar[_Answers | None]("answers", default=None)


class _Unconverted(Exception):
    """Raised with an object and an apiVersion when synchronous code needs a conversion by webhook."""


class CustomKind:
    def __init__(self, definition: CustomResourceDefinition, client: WebhookClient) -> None:
        spec = definition.spec
        self.definition = definition
        self.names = definition.status.accepted_names
        self.schemas = {f"{spec.group}/{each.name}": root_of(each.schema) for each in spec.versions}
        self.storage_version = next(f"{spec.group}/{each.name}" for each in spec.versions if each.storage)
        settings = spec.conversion and spec.conversion.webhook
        self.webhook = ConversionWebhook(settings, client) if settings and client.is_enabled else None
        self._prefixes = {version: json_prefix(self.names.kind, version) for version in self.schemas}
        self._defined_at = int(definition.metadata.resource_version)

    def is_in(self, stored: bytes, api_version: str) -> bool:
        return stored.startswith(self._prefixes[api_version])

    def is_ready(self, stored: bytes, api_version: str) -> bool:
        """Whether the object was stored in that version under the current schema, and so can be served unchanged."""
        stamp = self.is_in(stored, api_version) and _REVISION.match(stored, len(self._prefixes[api_version]))
        return bool(stamp and int(stamp[1]) > self._defined_at)

    def relabelled(self, stored: bytes, api_version: str) -> bytes | None:
        """The object in a version with the same schema as its own, or None if that takes more than a new name."""
        own = self.storage_version
        if self.webhook or self.schemas[api_version] is not self.schemas[own] or not self.is_ready(stored, own):
            return None
        return stored.replace(self._prefixes[own], self._prefixes[api_version], 1)

    def predates_definition(self, obj: CustomObject) -> bool:
        revision = obj.metadata.resource_version
        return revision.isdecimal() and int(revision[:20]) <= self._defined_at

    def read(self, stored: bytes) -> CustomObject:
        """Decodes an object in its stored version, with only that version's defaults, as Kubernetes does."""
        obj = parsed(stored)
        is_ready = obj.api_version in self.schemas and self.is_ready(stored, obj.api_version)
        return obj if is_ready else self.pruned(obj, with_defaults=True)

    def pruned(self, obj: CustomObject, *, with_defaults: bool = False) -> CustomObject:
        if (schema := self.schemas.get(obj.api_version)) is None:
            return obj
        body: Json = Pruning().prune(obj.copy_of_body(), schema)
        if with_defaults:
            fill_defaults(body, schema)
        return obj.with_body(body)

    def convert(self, obj: CustomObject, api_version: str, *, prunes: bool = True) -> CustomObject:
        """Converts an object synchronously. A webhook's conversion is used only within `while_converting`."""
        if obj.api_version == api_version:
            return obj
        if (answers := _answers.get()) is None:
            return self.pruned(replace(obj, api_version=api_version))
        if (answer := answers.get((obj.to_json(), api_version))) is None:
            raise _Unconverted(obj, api_version)
        if isinstance(answer, ApiError):
            raise answer
        return self.pruned(answer) if prunes else answer

    async def convert_all(self, objects: Sequence[CustomObject], api_version: str) -> list[CustomObject]:
        others = [each for each in objects if each.api_version != api_version]
        if self.webhook is None or not others:
            return [self.convert(each, api_version) for each in objects]
        answers = map(self.pruned, await self.webhook.convert(others, api_version))
        return [each if each.api_version == api_version else next(answers) for each in objects]

    async def while_converting(self, work: Callable[[], Awaitable[R]]) -> R:
        """Runs synchronous `work`, and whenever it needs a webhook's conversion, fetches that and runs it again."""
        answers: _Answers = {}
        while True:
            token = _answers.set(answers if self.webhook else None)
            try:
                return await work()
            except _Unconverted as need:
                obj, api_version = need.args
            finally:
                _answers.reset(token)
            assert self.webhook
            try:
                [answers[obj.to_json(), api_version]] = await self.webhook.convert([obj], api_version)
            except ApiError as error:  # The work decides whether it can go on without.
                answers[obj.to_json(), api_version] = error
