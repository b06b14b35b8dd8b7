"""Stands between an operator and the API server: it logs the calls, and causes a trial's fault at its point."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import aclosing
from typing import Any

from minikube_py.api.encoding.codec import decode
from minikube_py.api.messages import WRITE_VERBS, RawEvent, Request, Response
from minikube_py.api.meta.errors import ApiError, Expired, InternalError, Unreachable
from minikube_py.api.meta.objects import PartialObject
from minikube_py.apiserver.auth.user import User
from minikube_py.client.transport import EventStream
from minikube_py.testing.explore.trial import Call, Point, Trial
from minikube_py.testing.faults import ServerWrapper, name_in_body
from minikube_py.testing.operators.operator import LOCKS, ROUTINE, Operator, WatchStream, resource_of

_REVIEWS = (".authentication.k8s.io", ".authorization.k8s.io")  # Creating one of these stores nothing.


class Saboteur(ServerWrapper):
    """It comes before the test's own faults, so a call that it refuses counts for none and is not in `mkp.requests`."""

    def __init__(
        self, operator: Operator, calls: list[Call], trial: Trial | None, on_fault: Callable[["Saboteur"], None]
    ) -> None:
        super().__init__(operator.server)
        self.operator = operator
        self.trial = trial
        self.released = asyncio.Event()  # Lets a held watch go on.
        self.uses_lock = False
        self.has_retried = False  # Whether it has made the faulted write again.
        self._calls = calls
        self._on_fault = on_fault
        self._counts = Counter[tuple[str, str]]()
        self._has_struck = False

    async def handle(self, user: User, request: Request, media_type: str = "") -> Response:
        resource = "/".join(filter(None, (resource_of(request), request.subresource)))
        self.uses_lock |= resource in LOCKS
        name = request.name or (name_in_body(request.body) if request.verb == "create" else "")
        call = Call(self.operator.name, f"{request.verb} {resource} {_key(request.namespace, name)}".rstrip())
        fault = self._fault_at(call, request.verb, resource) if self._is_point(request) else ""
        if resource not in ROUTINE or call.point:
            self._calls.append(call)
        try:
            if fault == "refuse":
                raise InternalError("Internal error occurred: a fault set by --mkp-explore")
            response: Response = await self._server.handle(user, request, media_type)
            call.text += f": {response.code}"
            return response
        except ApiError as error:
            call.text += ": no reply" if isinstance(error, Unreachable) else f": {error.code}"
            raise
        finally:
            if fault:
                self._strike(call)
            if fault == "lose":
                raise Unreachable("--mkp-explore lost the reply")

    def watch(self, user: User, request: Request, **options: Any) -> WatchStream:
        watch, resource = self._server.watch(user, request, **options), resource_of(request)
        endpoint = self.operator.endpoint
        if resource in ROUTINE:
            return WatchStream(watch.batches)
        self._calls.append(Call(self.operator.name, f"watch {resource}"))

        async def batches() -> EventStream:
            async with aclosing(watch.batches()) as stream:
                async for batch in stream:
                    passed = 0
                    for index, event in enumerate(batch):
                        call = Call(self.operator.name, f"is sent {event[0]} {resource} {_key_in(event)}")
                        if event[0] != "BOOKMARK" and self._fault_at(call, "watch", resource):
                            self._strike(marker := Call(call.operator, call.text.replace("is sent", "is not sent")))
                            self._calls.append(marker)
                        if self._holds(resource):
                            yield batch[passed:index]
                            passed = index
                            await self._wait_for_release()
                        if event[0] != "BOOKMARK" and not endpoint.is_closed:
                            self._calls.append(call)
                    yield batch[passed:]

        return WatchStream(batches)

    def _is_point(self, request: Request) -> bool:
        """Whether it is a write worth a trial. A lock is renewed without end, so only its first writes are."""
        resource = resource_of(request)
        is_review = resource.endswith(_REVIEWS) and request.resource.endswith("reviews")
        if request.verb not in WRITE_VERBS or request.dry_run or request.path or is_review:
            return False
        return resource not in ROUTINE or (resource in LOCKS and not self._counts[request.verb, resource])

    def _fault_at(self, call: Call, verb: str, resource: str) -> str:
        self._counts[verb, resource] += 1
        call.point = Point(self.operator.name, verb, resource, self._counts[verb, resource])
        if not self.trial:
            return ""
        self.has_retried |= self._has_struck and call.point[:3] == self.trial.point[:3]
        return self.trial.fault if call.point == self.trial.point else ""

    def _strike(self, call: Call) -> None:
        call.is_fault = self._has_struck = True
        self._on_fault(self)

    def _holds(self, resource: str) -> bool:
        is_this_watch = self.trial is not None and self.trial.point[1:3] == ("watch", resource)
        return is_this_watch and self._has_struck and not self.released.is_set()

    async def _wait_for_release(self) -> None:
        await self.released.wait()
        if self.trial and self.trial.fault == "expire":
            raise Expired("too old resource version: --mkp-explore expired it")


def _key_in(event: RawEvent) -> str:
    return _key(*decode(PartialObject, event[1]).key)


def _key(namespace: str, name: str) -> str:
    return f"{namespace}/{name}" if namespace and name else name
