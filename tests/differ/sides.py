"""The two API servers, each alone with no controllers, and running a case on one of them."""

import asyncio
import json
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import aiohttp
from multidict import CIMultiDict

from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.settings import Settings
from minikube_py.client import kubeconfig
from tests.support.rawhttp import Answer, raw_http
from tests.support.transports import ADMIN_TOKEN, https_listener

_SETTINGS = Settings(tokens={ADMIN_TOKEN: User("admin", ("system:masters",), "admin")})  # As the reference has it.
_WAIT_SECONDS = 30
_NO_ANSWER = 599  # Stands for a connection that is cut, as Kubernetes' is when a handler panics.


class Side:
    def __init__(self, http):
        self._http = http
        self._given = {}
        self._undo = {}

    async def run(self, case, words):
        """The answer to each step. `words` has the values of `$ID` and `$RUN`."""
        words = dict(words)
        self._undo |= {str(step): (step, words) for step in case.undo_given}
        for step in case.given:
            if (key := str(step)) not in self._given:
                self._given[key] = asyncio.create_task(self._send(step, words))
            await self._given[key]
        try:
            return [await self._send(step, words) for step in case.steps]
        finally:
            for step in case.cleanup:
                await self._send(step, words)

    async def undo_given(self):
        for step, words in self._undo.values():
            await self._send(step, words)

    async def _send(self, step, words):
        answer = await self._send_once(step, words)
        if step.until:
            with suppress(TimeoutError):  # The steps that follow then show the difference.
                async with asyncio.timeout(_WAIT_SECONDS):
                    while not step.until(answer):
                        await asyncio.sleep(0.02)
                        answer = await self._send_once(step, words)
        with suppress(ValueError, KeyError, TypeError):
            metadata = answer.json["metadata"]
            words |= {"$RV": metadata["resourceVersion"], "$UID": metadata["uid"]}
        return answer

    async def _send_once(self, step, words):
        path, body, user = step.path, step.body, step.user
        if not isinstance(body, bytes | None):
            body = json.dumps(body).encode()
        for name, word in words.items():
            path, body = path.replace(name, word), body and body.replace(name.encode(), word.encode())
            user = user.replace(name, word)
        try:
            return await self._http(
                step.method,
                path,
                body,
                accept=step.accept,
                content_type=body and step.content_type,
                headers=user and {"Impersonate-User": user},
            )
        except aiohttp.ClientError:
            return Answer(_NO_ANSWER, CIMultiDict(), b"")


@asynccontextmanager
async def both_sides(reference_kubeconfig):
    """Yields mkp's side, Kubernetes' side, and mkp's server."""
    async with AsyncExitStack() as stack:
        server = await stack.enter_async_context(ApiServer.in_memory(_SETTINGS).running())
        connections = await stack.enter_async_context(https_listener(server)), kubeconfig.load(reference_kubeconfig)
        ours, theirs = [Side(await stack.enter_async_context(raw_http(each))) for each in connections]
        stack.push_async_callback(theirs.undo_given)
        yield ours, theirs, server
