"""New pods are mostly ready in a moment. Their owner's status waits that long, and one write then tells of both."""

from minikube_py.api import Key
from minikube_py.runtime import Clock, Controller

WAIT_SECONDS = 0.05


class FirstReports:
    def __init__(self, controller: Controller[Key], clock: Clock) -> None:
        self._controller = controller
        self._clock = clock
        self._due: dict[Key, float] = {}

    def begin(self, key: Key) -> None:
        self._due.setdefault(key, self._clock.now() + WAIT_SECONDS)

    def put_off(self, key: Key, *, is_starting: bool) -> bool:
        """Whether this pass leaves the status to a later one, which is then sure to come."""
        if is_starting and key in self._due and (left := self._due[key] - self._clock.now()) > 0:
            self._controller.put_off(key, left)
            return True
        self.forget(key)
        return False

    def forget(self, key: Key) -> None:
        self._due.pop(key, None)
