"""mkp.local/v1: Watcher, Runbook and the other kinds that run a job when a resource changes."""

from typing import ClassVar

from minikube_py.api.meta.model import Int32, Int64, Json, Model, always
from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.resources import Resource
from minikube_py.api.meta.times import Time
from minikube_py.api.types.batch_v1 import JobSpec
from minikube_py.api.types.meta_v1 import Condition

_VERSION = "mkp.local/v1"

LOCAL = "local"  # The cluster that the Watcher is in.
RUNBOOK_NAMESPACE = "mkp-runbooks"
RUNS_FAIL = "RunsFailing"  # A Watcher has this condition while its latest run fails, or cannot start.
ACTIONS = ("Created", "Updated", "Deleted")
VERBS = ("get", "list", "watch", "create", "update", "patch", "delete")  # Those that a Runbook can grant.
INITIAL, FINAL = "DEVTRON_INITIAL_MANIFEST", "DEVTRON_FINAL_MANIFEST"
# On an Interception and on all that is made for it: the Watcher's UID, and the Interception's name.
WATCHER_LABEL, INTERCEPTION_LABEL = "mkp.local/watcher", "mkp.local/interception"
CAUSE_PREFIX = "cause.mkp.local/"  # Prefixes the UID of each other Watcher that caused the object.


class SecretKey(Model, frozen=True, kw_only=True):
    """One value of a Secret. The namespace is mkp-runbooks unless it is given."""

    namespace: str = ""
    name: str = always("")
    key: str = ""


class Webhook(Model, frozen=True, kw_only=True):
    """An HTTP POST. In the URL, headers and body, `$(NAME)` stands for a secret, a parameter or a job's variable."""

    url: str = always("")
    headers: dict[str, str] = {}
    body: str = ""
    secrets: dict[str, SecretKey] = {}
    ca_bundle: bytes = b""  # PEM certificates to trust in place of the system's.


class RunbookSpec(Model, frozen=True, kw_only=True):
    """A Job or a webhook. The Job gets the verbs of `grant` on what its Watcher watches in this cluster."""

    description: str = ""
    job: JobSpec | None = None
    grant: tuple[str, ...] = ()
    webhook: Webhook | None = None


class Runbook(Object, frozen=True, kw_only=True):
    """What to do about a change: run a Job, or call a webhook."""

    RESOURCE: ClassVar[Resource] = Resource(_VERSION, "Runbook", "runbooks", namespaced=False)
    SCHEMA: ClassVar[str] = "local.mkp.v1.Runbook"
    kind: str = always("Runbook")
    api_version: str = always(_VERSION)
    spec: RunbookSpec = always(RunbookSpec())


class Namespaces(Model, frozen=True, kw_only=True):
    """The namespaces to include, or those to exclude. Cluster-scoped objects always match."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class WatchedKind(Model, frozen=True, kw_only=True):
    api_version: str = always("")
    kind: str = always("")


class RunbookCall(Model, frozen=True, kw_only=True):
    """The Runbook to run. With `inSource`, its Job runs in the cluster and the namespace of the change."""

    name: str = always("")
    in_source: bool = False
    parameters: dict[str, str] = {}


class WatcherSpec(Model, frozen=True, kw_only=True):
    """Unset clusters, namespaces or events match all. `when` is CEL over initial, final and action."""

    description: str = ""
    clusters: tuple[str, ...] = ()
    namespaces: Namespaces | None = None
    namespaces_by_cluster: dict[str, Namespaces] = {}  # In place of `namespaces`, for the clusters that it names.
    resources: tuple[WatchedKind, ...] = ()
    events: tuple[str, ...] = ()
    when: str = ""
    only_on_transition: bool = False
    cooldown: str = ""
    runbook: RunbookCall | None = None


class Place(Model, frozen=True, kw_only=True):
    """A Watcher's checkpoint: every change to this kind in this cluster is handled, up to the revision."""

    cluster: str = always("")
    api_version: str = always("")
    kind: str = always("")
    revision: Int64 = always(0)
    cluster_uid: str = ""  # The UID of its kube-system namespace, since revisions are per cluster.
    served: bool = False  # Whether there may have been objects of the kind.


class Gap(Model, frozen=True, kw_only=True):
    """A range of revisions whose changes, if there were any, could no longer be read."""

    cluster: str = always("")
    kind: str = always("")
    after: Int64 = always(0)
    until: Int64 = always(0)
    noticed: Time | None = None


class WatcherStatus(Model, frozen=True, kw_only=True):
    observed_generation: Int64 = 0
    conditions: tuple[Condition, ...] = ()
    intercepted: Int64 = always(0)
    dropped: Int64 = always(0)  # Matches that the cooldown dropped.
    errors: Int64 = always(0)  # Failed evaluations of `when`.
    last_error: str = ""
    missed: tuple[Gap, ...] = ()
    since: Int64 = 0  # The cluster's revision when the Watcher was created.
    places: tuple[Place, ...] = ()


class Watcher(Object, frozen=True, kw_only=True):
    """Which changes to intercept, and the runbook for them."""

    RESOURCE: ClassVar[Resource] = Resource(_VERSION, "Watcher", "watchers", namespaced=False)
    SCHEMA: ClassVar[str] = "local.mkp.v1.Watcher"
    kind: str = always("Watcher")
    api_version: str = always(_VERSION)
    spec: WatcherSpec = always(WatcherSpec())
    status: WatcherStatus = always(WatcherStatus())


class ChangedObject(Model, frozen=True, kw_only=True):
    api_version: str = always("")
    kind: str = always("")
    name: str = always("")
    uid: str = ""
    resource_version: str = ""


class InterceptionSpec(Model, frozen=True, kw_only=True):
    """The change. A large manifest's `Parts` name ConfigMaps in mkp-runbooks. Raise `reruns` to run again."""

    watcher: str = always("")
    cluster: str = always("")
    namespace: str = ""
    object: ChangedObject = always(ChangedObject())
    action: str = always("")
    time: Time | None = None  # When it happened, or if that is not known, when it was seen.
    initial_manifest: Json | None = None
    final_manifest: Json | None = None
    initial_parts: tuple[str, ...] = ()
    final_parts: tuple[str, ...] = ()
    runbook: RunbookCall = always(RunbookCall())
    reruns: Int32 = 0


class JobAddress(Model, frozen=True, kw_only=True):
    cluster: str = always("")
    namespace: str = always("")
    name: str = always("")


class EarlierRun(Model, frozen=True, kw_only=True):
    phase: str = always("")
    simulated: bool = False
    message: str = ""
    runbook: str = ""
    job: JobAddress | None = None
    finished: Time | None = None


class InterceptionStatus(Model, frozen=True, kw_only=True):
    """The state of the latest run. The phase is InProgress, Succeeded or Failed."""

    phase: str = ""
    message: str = ""
    reruns: Int32 = 0
    job: JobAddress | None = None
    attempts: Int32 = 0  # Calls of the webhook.
    next_attempt: Time | None = None
    finished: Time | None = None
    simulated: bool = False  # No real program ran in its Job.
    runbook: RunbookCall | None = None  # Of a rerun: the one that the Watcher had by then.
    earlier: tuple[EarlierRun, ...] = ()  # The oldest first.


class Interception(Object, frozen=True, kw_only=True):
    """One change that a Watcher matched, and how its runbook went."""

    RESOURCE: ClassVar[Resource] = Resource(_VERSION, "Interception", "interceptions", namespaced=False)
    SCHEMA: ClassVar[str] = "local.mkp.v1.Interception"
    kind: str = always("Interception")
    api_version: str = always(_VERSION)
    spec: InterceptionSpec = always(InterceptionSpec())
    status: InterceptionStatus = always(InterceptionStatus())


class WatchedClusterSpec(Model, frozen=True, kw_only=True):
    """The Secret with the cluster's kubeconfig, by default under `kubeconfig`. It may name no file or program."""

    kubeconfig_secret: SecretKey = always(SecretKey())
    context: str = ""


class WatchedClusterStatus(Model, frozen=True, kw_only=True):
    conditions: tuple[Condition, ...] = ()
    server: str = ""
    version: str = ""


class WatchedCluster(Object, frozen=True, kw_only=True):
    """Another cluster for Watchers to watch: an mkp, or real Kubernetes."""

    RESOURCE: ClassVar[Resource] = Resource(_VERSION, "WatchedCluster", "watchedclusters", namespaced=False)
    SCHEMA: ClassVar[str] = "local.mkp.v1.WatchedCluster"
    kind: str = always("WatchedCluster")
    api_version: str = always(_VERSION)
    spec: WatchedClusterSpec = always(WatchedClusterSpec())
    status: WatchedClusterStatus = always(WatchedClusterStatus())
