"""Keeps a test and its fixtures away from the user's own clusters.

A fixture of a wider scope outlives the test that sets it up. Its teardown is isolated if its setup was, whichever
test happens to be the last, and what it sets for other tests reaches them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from minikube_py.client import Connection, kubeconfig
from minikube_py.testing import clients
from minikube_py.testing.clients import State

NO_SERVER = "https://127.0.0.1:0"


class Changes:
    """What one fixture's setup changed, and the values that this replaced outside the isolation."""

    def __init__(self) -> None:
        self.new: State = {}
        self.old: State = {}


class Isolation:
    """From its creation until `close`, clients reach only that kubeconfig's cluster, whose address is `server`."""

    def __init__(self, path: Path, server: str) -> None:
        self._path, self._server = path, server
        self._outside = clients.read()
        self._left: dict[Path, State] = {}
        self.renew()

    def move_to(self, path: Path, server: str) -> None:
        """Changes over to another cluster. The default clients that were made for it earlier come back."""
        if path != self._path:
            self._left[self._path] = clients.read()
            if path in self._left:
                clients.write(self._left.pop(path))
            self._left = {each: state for each, state in self._left.items() if each.exists()}
            self._path, self._server = path, server
        self.renew()

    def renew(self) -> None:
        """Undoes whatever has pointed a client elsewhere since."""
        clients.point_at(self._path, self._server)

    def close(self) -> None:
        clients.write(self._outside)

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """Suspends the isolation, for the teardown of a fixture that was set up for the user's own cluster."""
        inside = clients.read()
        self.close()
        try:
            yield
        finally:
            self._outside = clients.read()
            clients.write(inside)

    @contextmanager
    def exporting_changes(self) -> Iterator[Changes]:
        """Defers what the block changes until the isolation ends."""
        before, changes = clients.read(), Changes()
        try:
            yield changes
        finally:
            changes.new = clients.changes_since(before)
            changes.old = {key: self._outside[key] for key in changes.new if key in self._outside}
            self._outside |= changes.new
            self.renew()

    @contextmanager
    def undoing(self, changes: Changes) -> Iterator[None]:
        """Shows the changes to the teardown of the fixture that made them, and then drops them."""
        inside = clients.read()
        clients.write(inside | changes.new)
        try:
            yield
        finally:
            self._outside = {key: value for key, value in self._outside.items() if key not in changes.new} | changes.old
            clients.write(inside)


@contextmanager
def kubeconfig_of_no_cluster() -> Iterator[Path]:
    """A kubeconfig that names a closed port. Without any, kubectl would try localhost:8080."""
    nowhere = Connection(server=NO_SERVER, is_mkp=True, token="none")
    with TemporaryDirectory(prefix="mkp-") as folder:
        (path := Path(folder, "kubeconfig")).write_text(kubeconfig.render(nowhere, "mkp"))
        yield path
