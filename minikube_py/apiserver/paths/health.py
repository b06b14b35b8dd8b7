"""`/healthz`, `/livez` and `/readyz`. The transports listen only once the server is ready, so all three agree."""

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import TEXT, Request, Response
from minikube_py.api.meta.errors import NotFound
from minikube_py.apiserver.storage.objects import Storage
from minikube_py.store.contract import StoreError, StoreFull

PROBES = ("healthz", "livez", "readyz")
# Tools look for these steps of Kubernetes' start by name. mkp has finished its own before it listens.
_START_STEPS = """
    start-apiserver-admission-initializer generic-apiserver-start-informers max-in-flight-filter
    storage-object-count-tracker-hook start-apiextensions-informers start-apiextensions-controllers crd-informer-synced
    start-system-namespaces-controller start-cluster-authentication-info-controller
    start-kube-apiserver-identity-lease-controller start-kube-apiserver-identity-lease-garbage-collector
    start-legacy-token-tracking-controller start-service-ip-repair-controllers rbac/bootstrap-roles
    scheduling/bootstrap-system-priority-classes priority-and-fairness-config-producer bootstrap-controller
    start-kubernetes-service-cidr-controller start-kube-aggregator-informers
    apiservice-status-local-available-controller apiservice-status-remote-available-controller
    apiservice-registration-controller apiservice-discovery-controller kube-apiserver-autoregistration
    apiservice-openapi-controller apiservice-openapiv3-controller
"""
_WITHHELD = "reason withheld"  # Anyone may ask, and an error may name a path or an address.


class Health:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._failed_at = -1
        self._reason = _WITHHELD
        started = (*(f"poststarthook/{step}" for step in _START_STEPS.split()), "autoregister-completion")
        self.checks = dict.fromkeys(PROBES, ("ping", "log", "etcd", *started))
        self.checks["readyz"] = ("ping", "log", "etcd", "etcd-readiness", "informer-sync", *started, "shutdown")

    def note_store_failure(self, error: StoreError) -> None:
        self._failed_at = self._storage.revision
        self._reason = "the disk is full" if isinstance(error, StoreFull) else _WITHHELD

    def answer(self, request: Request) -> Response:
        probe, _, only = request.path.strip("/").partition("/")
        checks = self.checks[probe]
        if only and only not in checks:
            raise NotFound.route()
        parameters = request.parameters or {}
        excluded = {name.strip() for name in parameters.get("exclude", "").replace("\0", ",").split(",")} - {""}
        if only:
            return _text("ok") if self._passes(only) else _text(f"internal server error: {only} check failed\n", 500)

        failed = [name for name in checks if name not in excluded and not self._passes(name)]
        if not failed and "verbose" not in parameters:
            return _text("ok")
        lines = [_line(name, name in excluded, self._reason if name in failed else "") for name in checks]
        if unknown := sorted(excluded.difference(checks)):
            names = ",".join(encode(name).decode() for name in unknown)
            lines.append(f"warn: some health checks cannot be excluded: no matches for {names}")
        lines.append(f"{probe} check {'failed' if failed else 'passed'}\n")
        return _text("\n".join(lines), 500 if failed else 200)

    def _passes(self, check: str) -> bool:
        return check != "etcd" or self._store_works()  # The store's check has that name whichever store is in use.

    def _store_works(self) -> bool:
        """False after a failed write until the next successful one, or while etcd is unreachable."""
        if self._storage.shared:
            return self._storage.shared.is_reachable
        return self._storage.revision > self._failed_at


def _line(name: str, is_excluded: bool, failure: str) -> str:
    if failure:
        return f"[-]{name} failed: {failure}"
    return f"[+]{name} excluded: ok" if is_excluded else f"[+]{name} ok"


def _text(text: str, code: int = 200) -> Response:
    return Response(text.encode(), code, content_type=TEXT)
