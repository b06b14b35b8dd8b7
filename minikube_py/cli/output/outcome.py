"""Runs a command over the objects that it names, and collects its exit status."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from minikube_py.actions.targets import Target, fetch, lookalike
from minikube_py.api.meta.errors import ApiError, NotFound, Unreachable
from minikube_py.api.meta.model import Json
from minikube_py.cli.output.failures import failure_text
from minikube_py.cli.output.terminal import plain, warn
from minikube_py.client import Client

T = TypeVar("T")


class Outcome:
    """Lets a command carry on past an object that fails, as kubectl does, and fail in the end."""

    def __init__(self, client: Client, targets: Sequence[Target]) -> None:
        self._client = client
        self._targets = targets
        self.status = 0

    async def found(
        self, read: Callable[[Target], Awaitable[Sequence[T]]], *, quiet: bool = False
    ) -> list[tuple[Target, T]]:
        """All that `read` returns for the targets. Reports missing objects and, unless `quiet`, an empty result."""
        found: list[tuple[Target, T]] = []
        results = await asyncio.gather(*map(read, self._targets), return_exceptions=True)
        for target, result in zip(self._targets, results, strict=True):
            if isinstance(result, NotFound):
                self._fail(result, await lookalike(self._client, target))
            elif isinstance(result, BaseException):
                raise result
            else:
                found += ((target, each) for each in result)
        if not (found or quiet or self.status):
            namespace = next((each.namespace for each in self._targets if each.namespace), "")
            warn(f"No resources found in {namespace} namespace." if namespace else "No resources found")
        return found

    async def objects(self) -> list[tuple[Target, Json]]:
        """Each object that the targets match, with a target of its own."""
        return [(target.of(obj), obj) for target, obj in await self.found(lambda each: fetch(self._client, each))]

    async def for_each(self, action: Callable[[Target, Json], Awaitable[None]]) -> int:
        """Acts on each object, and gives the exit status."""
        objects = await self.objects()
        for target, obj in objects:
            try:
                await action(target, obj)
            except Unreachable:
                raise
            except (ApiError, ValueError) as error:
                self._fail(error)
        return self.status if objects else 1

    def _fail(self, error: Exception, hint: str = "") -> None:
        warn(failure_text(error) + plain(hint))
        self.status = 1
