"""The `Cluster` object that the `mkp` fixture gives to a test."""

import asyncio
import socket
import time
import warnings
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from hashlib import sha256
from http import HTTPStatus
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from minikube_py.actions import nodes as node_actions
from minikube_py.actions.logs import default_container, pods_of
from minikube_py.actions.system_pods import add_system_pods
from minikube_py.actions.targets import Target, fetch, parse_targets
from minikube_py.actions.wait import parse_condition
from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.errors import NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.times import parse_duration
from minikube_py.api.types.meta_v1 import DeleteOptions
from minikube_py.apiserver.auth.user import ADMIN, AUTHENTICATED, User
from minikube_py.client.discovery import Discovery
from minikube_py.explain.why import why
from minikube_py.explain.why.facts import Facts
from minikube_py.testing import diagnosis, sources
from minikube_py.testing.collector import collecting_rarely
from minikube_py.testing.faults import VERBS, Fault, Recorded
from minikube_py.testing.host import ClusterThread
from minikube_py.testing.operators.inprocess import InProcessOperator, Install
from minikube_py.testing.operators.operator import Operator
from minikube_py.testing.privileges import least_role
from minikube_py.testing.sources import Source

if TYPE_CHECKING:
    from minikube_py.testing.operators.program import Command

T = TypeVar("T")
Duration = str | float | timedelta
Objects = list[Json]
Requests = list[Recorded]

__tracebackhide__ = True  # pytest shows a failure at the line of the test that made the call.

_POLL_SECONDS = 0.05  # A condition may also depend on something that no write announces.
_REDIAL_SECONDS = 0.01
_MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")


class ClusterTimeout(AssertionError, TimeoutError):
    """A wait ran out. Its text says what is still moving and what is stuck."""


class _Unmet(LookupError):
    """Says why an awaited condition does not hold yet."""


class Cluster:
    """A cluster in this process's memory, with an HTTPS port. It runs within a `with` block.

    An object is named by `kind` and `name`, or by one "KIND/NAME". A kind is anything that `mkp get` takes.
    """

    def __init__(
        self,
        *,
        nodes: int = 3,
        controllers: str = "*",
        seed: int | None = None,
        crds: Source = (),
        system_pods: bool = False,
        timeout: Duration = 30,
        allow_processes: bool = False,
        skip_simulated_webhooks: bool = False,
        webhook_services: Mapping[str, str] | None = None,
    ) -> None:
        self.timeout = _seconds(timeout)
        self.aio = _Awaitable(self)
        self._has_system_pods = system_pods
        settings = {"skip_simulated_webhooks": skip_simulated_webhooks, "webhook_services": webhook_services or {}}
        self._start = partial(
            ClusterThread,
            settings,
            crds or (),
            nodes=nodes,
            controllers=controllers,
            seed=seed,
            allow_processes=allow_processes,
        )
        self._discovery = Discovery([])

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            cleanup.enter_context(collecting_rarely())
            self._thread = self._start()
            cleanup.callback(self._thread.stop)
            self._cluster, self._client = self._thread.cluster, self._thread.cluster.client
            if self._has_system_pods:
                self._thread.run(lambda: add_system_pods(self._client))
                self.settle()
            if manifests := self._thread.unapplied:
                sources.pass_on_warnings(self._thread.run(lambda: sources.apply(self._cluster, manifests, "default")))
                self.settle()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    @property
    def kubeconfig(self) -> Path:
        return self._thread.kubeconfig

    def kubeconfig_for(self, user: str, *groups: str) -> Path:
        """A kubeconfig with a client certificate for that user, who has only the rights that RBAC gives."""
        return self._thread.kubeconfig_for(user, groups)

    @property
    def now(self) -> datetime:
        """The cluster's time."""
        return datetime.fromtimestamp(self._cluster.clock.now(), UTC)

    @property
    def requests(self) -> Requests:
        """What the code under test has called, in the order of the answers. It may be cleared."""
        return self._thread.injector.requests

    # Objects.

    def apply(self, source: Source, *, namespace: str = "default") -> Objects:
        """Applies a path, a folder, YAML text, a dict, a client's model, or a list of those, and gives the objects."""
        manifests = sources.read(source)
        changes = self._thread.run(lambda: sources.apply(self._cluster, manifests, namespace))
        sources.pass_on_warnings(changes)
        return [change.after for change in changes if change.after]

    def get(self, kind: str, name: str = "", *, namespace: str = "default") -> Json:
        """Returns the object, or raises `NotFound`."""
        return self._fetch(self._one(kind, name, namespace))[0]

    def list(
        self, kind: str, *, namespace: str = "default", selector: str | Mapping[str, str] = "", field_selector: str = ""
    ) -> Objects:
        """Lists one namespace, or all for "". A `selector` is text such as "app=web", or a dict of labels."""
        if not isinstance(selector, str):
            selector = ",".join(f"{key}={value}" for key, value in selector.items())
        return self._fetch(self._target([kind], namespace, selector, field_selector))

    def patch(
        self,
        kind: str,
        name: str | Json = "",
        patch: Json | None = None,
        *,
        namespace: str = "default",
        subresource: str = "",
    ) -> Json:
        """A merge patch: None removes a field. After "KIND/NAME", the patch comes second."""
        if patch is None and isinstance(name, dict):
            patch = name
            name = ""
        if not (isinstance(name, str) and isinstance(patch, dict)):
            raise TypeError('the patch is a dict, as in patch("deploy/web", {"spec": {"replicas": 2}})')
        target = self._one(kind, name, namespace)
        reply = self._send(target, "patch", body=encode(patch), patch_type="merge", subresource=subresource)
        for text in reply.warnings:  # A misspelt field is only warned of.
            warnings.warn(f"{target}: {text}", sources.ManifestWarning, stacklevel=2)
        patched: Json = reply.json()
        return patched

    def delete(self, kind: str, name: str = "", *, namespace: str = "default", cascade: str = "background") -> None:
        """Deletes the object. `cascade` is background, foreground or orphan."""
        options = DeleteOptions(propagation_policy=cascade.title())
        self._send(self._one(kind, name, namespace), "delete", body=encode(options))

    def logs(self, pod: str, *, namespace: str = "default", container: str = "", previous: bool = False) -> str:
        """The log of a pod. For "KIND/NAME" of a workload or a Service, that of one of its pods."""
        target = self._one(pod if "/" in pod else f"pods/{pod}", "", namespace)
        [obj] = self._fetch(target)
        chosen = self._thread.run(lambda: pods_of(self._client, target, obj))[0]
        parameters = {"container": container or default_container(chosen), "previous": str(previous)}
        source = self._one("pods", chosen.metadata.name, namespace)
        text: bytes = self._send(source, "get", subresource="log", parameters=parameters).body
        return text.decode(errors="backslashreplace")

    def why(self, kind: str, name: str = "", *, namespace: str = "default") -> str:
        """What `mkp why` says."""
        target = self._one(kind, name, namespace)

        async def ask() -> str:
            facts = Facts(self._client, await self._cluster.discovery(), self._cluster.clock.now())
            return str(await why(facts, target.resource, (await fetch(self._client, target))[0]))

        return self._thread.run(ask)

    def port_forward(
        self, target: str, port: int | str, *, namespace: str = "default", timeout: Duration | None = None
    ) -> str:
        """Returns "127.0.0.1:PORT", which leads to a port of "svc/NAME", "pod/NAME" or a workload's "KIND/NAME".

        It first waits until a pod accepts a connection. Each later connection goes to a pod that is ready then.
        """
        from minikube_py.testing.port_forward import PortForwarder

        port = int(port) if str(port).isdecimal() else port
        if not port or (isinstance(port, int) and not 0 < port < 2**16):
            raise ValueError(f"{port!r} is not a port")
        forwarder = PortForwarder(self._cluster, self._one(target, "", namespace), port)
        self.settle()
        deadline = time.monotonic() + (seconds := self._patience(timeout))
        while obstacle := self._thread.run(forwarder.obstacle):
            if time.monotonic() > deadline:
                raise ClusterTimeout(f"gave up on {target} after {seconds:g}s: {obstacle}.\n{self.report()}")
            time.sleep(_REDIAL_SECONDS)
        listener = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
        self._thread.run(lambda: self._thread.run_until_stopped(forwarder.serve(listener)))
        return f"127.0.0.1:{listener.getsockname()[1]}"

    # Nodes.

    def add_node(self, name: str, **options: Any) -> None:
        """Adds a simulated node. The options are `zone`, `cpu`, `memory`, `pods` and `labels`."""
        self._thread.run(lambda: node_actions.add_node(self._client, node_actions.node_name(name), **options))

    def stop_node(self, name: str) -> None:
        self._thread.run(lambda: node_actions.stop_node(self._client, node_actions.node_name(name)))

    def start_node(self, name: str) -> None:
        self._thread.run(lambda: node_actions.start_node(self._client, node_actions.node_name(name)))

    # Time.

    def settle(self, *, timeout: Duration | None = None) -> None:
        """Returns when the cluster has nothing to do until more time passes."""
        self._run_with_timeout(self._settle, timeout, "the cluster did not settle")

    def advance(self, duration: Duration, *, timeout: Duration | None = None) -> None:
        """Moves the clock on, firing each timer at its time, and settles. The time-out is for each such step."""
        if (seconds := _seconds(duration)) < 0:
            raise ValueError("time cannot go back")
        self._run_with_timeout(partial(self._advance, seconds), timeout, "the cluster did not settle")

    def wait_for(
        self,
        subject: str | Callable[[], T],
        until: str | Callable[[Json], object] = bool,
        *,
        namespace: str = "default",
        timeout: Duration | None = None,
    ) -> Any:
        """Waits in real time, for work that `settle` cannot see.

        With a function, until it gives something true, which is returned. With "KIND/NAME", until the object exists
        and `until` holds: a function of it, the type of a condition such as "Ready", or "deleted". An object or a
        field that is not there yet counts as false.
        """
        check = subject if callable(subject) else partial(self._object_if, subject, until, namespace)
        what = "the condition" if callable(subject) else subject
        return self._wait_until(check, what, self._patience(timeout))

    # The code under test.

    def start_operator(
        self,
        install: "Install | Command",
        *,
        name: str = "",
        role: Source = (),
        env: Mapping[str, str | PathLike[str]] | None = None,
        cwd: str | PathLike[str] | None = None,
    ) -> None:
        """Runs an operator until the cluster stops. `settle` waits for its work.

        `install` is the function of one made with `minikube_py.runtime`, which runs on the cluster's clock, or the
        command line of any program, with `env` added to its environment. It is an admin, or has only the `role`.
        """
        host = self._thread
        name = name or (f"operator-{len(host.operators) + 1}" if host.operators else "operator")
        if any(each.name == name for each in host.operators):
            raise ValueError(f'an operator named "{name}" has been started already')
        if callable(install) and (env or cwd):
            raise TypeError("env and cwd are for an operator that is a command line")
        if role:
            self._grant(role, name)
        started: Operator
        if callable(install):
            user = User(name, (AUTHENTICATED,)) if role else ADMIN
            started = InProcessOperator(name, self._cluster, host.injector, install, user)
        else:
            from minikube_py.testing.operators.program import ProgramOperator

            kubeconfig = self.kubeconfig_for(name) if role else self.kubeconfig
            started = ProgramOperator(name, host, install, kubeconfig, env or {}, cwd)
        failure = "did not become quiet" if started.is_program else "could not list its kinds (is a CRD missing?)"
        self._run_with_timeout(partial(self._launch, started), None, f"the operator {failure}")

    def least_privilege(self, *, operator: str = "") -> Json:
        """The smallest ClusterRole that allows the calls made so far by the operators, or by the one of that name.

        If `start_operator` has started none, it is for the calls of all the code under test.
        """
        chosen = [each.privileges for each in self._thread.operators if operator in ("", each.name)]
        if operator and not chosen:
            raise ValueError(f'no operator is named "{operator}"')

        async def derive() -> Json:
            callers = chosen or [self._thread.injector.privileges]
            return least_role(operator or "operator", self._cluster.server.storage, callers)

        return self._thread.run(derive)

    def run_image(
        self, image: str, command: Sequence[str | PathLike[str]] = (), *, working_dir: str | PathLike[str] = "."
    ) -> None:
        """Runs `command` in place of each container whose image matches, with the container's `args` after it.

        `*` stands for any text. Without a command, the container's own runs. It needs `allow_processes=True`.
        """
        if isinstance(command, str):
            raise TypeError(f"give the command as a list, such as {command.split()}")
        run = {"command": [str(each) for each in command], "workingDir": str(Path(working_dir).absolute())}
        # Of two rules that match, the last name wins: so the one with the longer pattern.
        name = f"run-{len(image):03}-{sha256(image.encode()).hexdigest()[:8]}"
        spec = {"match": {"image": image}, "run": run}
        self.apply({"apiVersion": "mkp.local/v1", "kind": "PodBehavior", "metadata": {"name": name}, "spec": spec})
        self.settle()

    @contextmanager
    def fail(
        self, *, verb: str = "", resource: str = "", code: int | None = None, delay: Duration = 0, **options: Any
    ) -> Iterator[Fault]:
        """Within the block, makes the matching requests of the code under test go wrong.

        Which: `verb`, `resource` (as in "pods" or "pods/status"), `namespace`, `name`, `times`, `nth`.
        How: `code` (500 if nothing else is given), `delay`, `drop`, `lose_reply`.
        """
        if verb and verb not in VERBS:
            raise ValueError(f'unknown verb "{verb}": use one of {", ".join(VERBS)}')
        if code is not None and not (code >= 400 and code in tuple(HTTPStatus)):
            raise ValueError(f"{code} is not the code of an HTTP error")
        if any(count is not None and count < 1 for count in (options.get("times"), options.get("nth"))):
            raise ValueError("times and nth count from 1")
        kind, slash, subresource = resource.partition("/")
        fault = Fault(
            verb=verb,
            resource=self._target([kind], "").resource if kind else None,
            subresource=subresource if slash else None,
            code=code or (0 if delay or options.get("drop") or options.get("lose_reply") else 500),
            delay=_seconds(delay),
            **options,
        )
        self._thread.run(lambda: self._thread.injector.arm(fault))
        try:
            yield fault
        finally:
            self._thread.run(lambda: self._thread.injector.disarm(fault))

    def report(self) -> str:
        """What is still moving, failing or stuck, and the latest warnings."""

        async def gather() -> str:
            lines = diagnosis.still_moving(self._cluster) + diagnosis.failing(self._cluster)
            lines += await diagnosis.stuck_and_warned(self._cluster)
            return "\n".join(lines + [line for each in self._thread.operators for line in each.report()])

        found = diagnosis.for_a_test(self._thread.run(gather))
        return found or "Nothing is moving, failing or stuck, and there are no warnings."

    @property
    def _address(self) -> str:
        return self._thread.connection.server

    async def _settle(self, patience: float) -> None:
        await self._thread.settle(patience)

    async def _advance(self, seconds: float, patience: float) -> None:
        if self._thread.programs:
            await self._thread.settle(patience)  # What a program is about to do belongs before the jump.
        await self._cluster.advance(seconds, patience)
        if self._thread.programs:
            await self._thread.settle(patience)

    async def _launch(self, operator: Operator, patience: float) -> None:
        self._thread.operators.append(operator)
        operator.launch()
        try:
            await asyncio.wait_for(operator.until_up(), patience)
            if operator.is_program:
                await self._thread.settle(patience)
        except TimeoutError:
            raise
        except Exception:
            if operator.failure:  # The test has its error, and may go on without it.
                self._thread.operators.remove(operator)
            raise

    def _grant(self, role: Source, user: str) -> None:
        roles = [each for each in self.apply(role) if each["kind"] in ("Role", "ClusterRole")]
        if not roles:
            raise ValueError("role has no Role or ClusterRole")
        for each in roles:
            name, namespace = each["metadata"]["name"], each["metadata"].get("namespace", "default")
            binding = {
                "apiVersion": each["apiVersion"],
                "kind": f"{each['kind']}Binding",
                "metadata": {"name": f"mkp:{user}:{name}"},
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": each["kind"], "name": name},
                "subjects": [{"kind": "User", "name": user}],
            }
            self.apply(binding, namespace=namespace)

    def _wait_until(self, check: Callable[[], T], what: str, timeout: float) -> T:
        deadline = time.monotonic() + timeout
        while True:
            revision, missing = self._cluster.server.storage.revision, ""
            try:
                if found := check():
                    return found
            except _Unmet as obstacle:
                missing = f" The last check found that {obstacle}."
            except (NotFound, LookupError) as error:
                missing = f" The last check raised {error!r}."
            if time.monotonic() > deadline:
                raise ClusterTimeout(f"gave up on {what} after {round(timeout, 2):g}s.{missing}\n{self.report()}")
            self._thread.run(partial(self._next_write, revision))

    def _run_with_timeout(
        self, work: Callable[[float], Awaitable[None]], timeout: Duration | None, failure: str
    ) -> None:
        seconds = self._patience(timeout or None)
        with suppress(TimeoutError):
            return self._thread.run(partial(work, seconds))
        raise ClusterTimeout(f"{failure} within {seconds:g}s.\n{self.report()}")

    def _patience(self, timeout: Duration | None) -> float:
        return self.timeout if timeout is None else _seconds(timeout)

    def _object_if(self, subject: str, until: str | Callable[[Json], object], namespace: str) -> Json | bool:
        if until == "deleted":
            try:
                return not self.get(subject, namespace=namespace)
            except NotFound:
                return True
        obj = self.get(subject, namespace=namespace)
        if callable(until):
            return bool(until(obj)) and obj
        if obstacle := parse_condition(f"condition={until.removeprefix('condition=')}").obstacle(obj):
            raise _Unmet(obstacle.removesuffix("."))
        return obj

    async def _next_write(self, after: int) -> None:
        for each in self._thread.programs:
            if each.failure:
                raise each.failure
        with suppress(TimeoutError):
            await asyncio.wait_for(self._cluster.server.storage.moved_past(after), _POLL_SECONDS)

    def _one(self, kind: str, name: str, namespace: str) -> Target:
        if not isinstance(kind, str) or "\n" in kind or (kind.endswith(_MANIFEST_SUFFIXES) and Path(kind).is_file()):
            raise TypeError('only `apply` takes manifests: name the object, as in "deploy/web"')
        if not name and "/" not in kind:
            raise ValueError(f'"{kind}" does not name one object: write "deploy/web", or "deploy", "web"')
        return self._target([kind, name] if name else [kind], namespace)

    def _target(self, words: Any, namespace: str, *selectors: str) -> Target:
        try:
            targets = parse_targets(self._discovery, words, namespace, *selectors)
        except ValueError:
            self._discovery = self._thread.run(self._cluster.discovery)
            targets = parse_targets(self._discovery, words, namespace, *selectors)
        if len(targets) > 1:
            raise ValueError(f'"{words[0]}" is several kinds: name one')
        return targets[0]

    def _fetch(self, target: Target) -> Objects:
        return self._thread.run(lambda: fetch(self._client, target))

    def _send(self, target: Target, verb: str, **options: Any) -> Any:
        return self._thread.run(lambda: self._client.send(target.request(verb, **options)))


class _Awaitable:
    """The same methods, to be awaited, for a test whose own event loop must keep running meanwhile."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def __getattr__(self, name: str) -> Callable[..., Awaitable[Any]]:
        return partial(asyncio.to_thread, getattr(self._cluster, name))


def _seconds(duration: Duration) -> float:
    if isinstance(duration, timedelta):
        return duration.total_seconds()
    return parse_duration(duration) if isinstance(duration, str) else duration
