"""An operator made with `minikube_py.runtime`, which runs on the cluster's event loop and clock."""

import asyncio
from collections.abc import Callable
from random import Random
from typing import cast

from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.cluster.inprocess import InProcessCluster
from minikube_py.runtime import Clock, Manager
from minikube_py.testing.faults import ServerWrapper
from minikube_py.testing.operators.operator import Endpoint, Operator

Install = Callable[[Manager], object]


class InProcessOperator(Operator):
    """Each start calls `install` with a new manager, so a restart loses whatever `install` made."""

    is_program = False

    def __init__(
        self, name: str, cluster: InProcessCluster, server: ServerWrapper, install: Install, user: User
    ) -> None:
        super().__init__(name, cluster, server)
        self.clock: Clock = cluster.clock
        self._install, self._user = install, user

    def when_dead(self) -> BaseException:
        return asyncio.CancelledError()  # It also ends the tasks that the operator started outside its manager.

    async def _run(self, endpoint: Endpoint) -> None:
        managers = self.cluster.managers
        random = Random(managers[0].random.getrandbits(64))
        manager = Manager(LocalTransport(cast(ApiServer, endpoint), self._user), clock=self.clock, random=random)
        self._install(manager)
        async with manager.running():
            managers.append(manager)
            try:
                self._mark_up()
                await asyncio.Event().wait()
            finally:
                managers.remove(manager)
