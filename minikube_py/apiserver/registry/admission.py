"""The admission chain: plugins that may change or refuse a write. The plugins are in `apiserver/admission`."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, Self

from minikube_py.api.meta.errors import Forbidden
from minikube_py.api.meta.objects import Object, ObjectT
from minikube_py.api.meta.resources import Resource
from minikube_py.apiserver.registry.strategy import RequestContext
from minikube_py.apiserver.storage.objects import Storage
from minikube_py.apiserver.storage.watch_cache import WatchCache
from minikube_py.store.contract import Guard, OutcomeUnknown


@dataclass(slots=True)
class Attributes:
    """One try at a write, as admission sees it. Leaving it as a context manager runs the `on_finish` callbacks."""

    ctx: RequestContext
    operation: str  # CREATE, UPDATE, DELETE or CONNECT.
    old: Any  # None on create.
    object: Any  # None on delete. A plugin changes the write by assigning to it.
    grace_period: int | None = None  # Of a pod's deletion.
    removes: bool = False  # Set by the end: whether the write removes the object from the store.
    is_in_doubt: bool = False  # Set by the end: whether a failed write may still have happened.
    # Checks of other objects that must still hold at the commit. Each raises, or returns a guard on what it read.
    checks: list[Callable[[], Guard]] = field(default_factory=list)
    # For a plugin that reserves something. Each is called, last first, with whether the write succeeded.
    on_finish: list[Callable[[bool], Awaitable[None]]] = field(default_factory=list)

    def forbidden(self, why: str) -> Forbidden:
        meta = (self.object or self.old).metadata
        return Forbidden.of(self.ctx.strategy.resource, meta.name or meta.generate_name, why)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: Any) -> None:
        self.is_in_doubt = error_type is OutcomeUnknown
        for finish in reversed(self.on_finish):
            await finish(error_type is None)


class Plugin:
    """An admission plugin. It overrides `mutate`, `validate` or both, and raises an `ApiError` to refuse a write."""

    configured_by: type[Object] | None = None  # A kind such as LimitRange. While there is none, the plugin is skipped.

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        """Whether the plugin applies to such writes. The chain remembers the answer."""
        return True

    async def mutate(self, attrs: Attributes) -> None:
        """May change the decoded and defaulted object. An object with generateName has no name yet."""

    async def validate(self, attrs: Attributes) -> None:
        """May refuse the validated object that is about to be stored."""


# A plugin's method, and the objects that configure the plugin.
Step = tuple[Callable[[Attributes], Awaitable[None]], WatchCache | None]


class Chain:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._plugins: list[Plugin] = []
        self._steps: dict[tuple[str, Resource, str, str], Sequence[Step]] = {}

    def add(self, *plugins: Plugin) -> None:
        self._plugins += plugins
        self._steps.clear()

    def mutate(self, attrs: Attributes) -> Awaitable[None]:
        return _run(self._steps_for("mutate", attrs), attrs)

    def validate(self, attrs: Attributes) -> Awaitable[None]:
        return _run(self._steps_for("validate", attrs), attrs)

    def mutate_before(self, plugin: Plugin, attrs: Attributes) -> Awaitable[None]:
        """Runs the mutating plugins that come before this one again."""
        return _run(takewhile(lambda each: each[0] != plugin.mutate, self._steps_for("mutate", attrs)), attrs)

    async def admit(self, ctx: RequestContext, sent: ObjectT, operation: str = "CREATE") -> ObjectT:
        """Runs both phases on an object that is posted but not stored, such as a Binding."""
        attrs = Attributes(ctx, operation, None, sent)
        await self.mutate(attrs)
        await self.validate(attrs)
        admitted: ObjectT = attrs.object
        return admitted

    def _steps_for(self, phase: str, attrs: Attributes) -> Sequence[Step]:
        if attrs.ctx.skips_admission:
            return ()
        key = (phase, attrs.ctx.strategy.resource, attrs.ctx.request.subresource, attrs.operation)
        if (steps := self._steps.get(key)) is None:
            steps = self._steps[key] = [
                (getattr(plugin, phase), self._configuration_of(plugin))
                for plugin in self._plugins
                if getattr(type(plugin), phase) is not getattr(Plugin, phase) and plugin.handles(*key[1:])
            ]
        return steps

    def _configuration_of(self, plugin: Plugin) -> WatchCache | None:
        return self._storage.watch_cache(kind.RESOURCE.full_name) if (kind := plugin.configured_by) else None


async def _run(steps: Iterable[Step], attrs: Attributes) -> None:
    for step, configuration in steps:
        if configuration is None or not configuration.is_empty:
            await step(attrs)
