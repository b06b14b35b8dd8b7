"""Gives each Watcher's Jobs an account with the verbs that their Runbook grants, on what that Watcher watches.

A role or a binding is named after a digest of what it says, so one that no longer fits is replaced, never edited.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256

from minikube_py.api import AlreadyExists, Key, Object, ObjectMeta, encode, with_metadata
from minikube_py.api.addons.watchers_v1 import LOCAL, RUNBOOK_NAMESPACE, WATCHER_LABEL, Runbook, Watcher
from minikube_py.api.meta.objects import controller_of, controller_reference
from minikube_py.api.rules.watchers import covers, interception_prefix, namespaces_in
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition
from minikube_py.api.types.core_v1 import Namespace, ServiceAccount
from minikube_py.api.types.rbac_v1 import ClusterRole, ClusterRoleBinding, PolicyRule, RoleBinding, RoleRef, Subject
from minikube_py.client.discovery import Discovery
from minikube_py.runtime import Manager
from minikube_py.runtime.tasks import together

from ..shared.base import Loop

_KINDS: tuple[type[Object], ...] = (ServiceAccount, ClusterRole, ClusterRoleBinding, RoleBinding)


class Grants(Loop):
    """Keeps those accounts, roles and bindings, and no others. Get it with `manager.shared(Grants)`."""

    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "runbook-grant-controller")
        self._watchers = manager.informer(Watcher)
        self._runbooks = manager.informer(Runbook)
        self._namespaces = manager.informer(Namespace)
        self._informers = {kind: manager.metadata_informer(kind.RESOURCE) for kind in _KINDS}
        self._made = {kind: informer.index(_watcher_key) for kind, informer in self._informers.items()}
        self._discovery: Discovery | None = None
        self._controller = manager.controller(self.name, self.reconcile)
        self._watchers.on_change(self._watcher_changed)
        self._controller.watch(self._runbooks, lambda _: [each.key for each in self._watchers])
        self._controller.watch(self._namespaces, self._granted)
        self._controller.watch(manager.metadata_informer(CustomResourceDefinition.RESOURCE), self._granted)
        for informer in self._informers.values():
            self._controller.watch(informer, _watcher_key)

    async def reconcile(self, key: Key) -> None:
        wanted = []
        if (watcher := self._watchers.get(key)) and (verbs := self._verbs_of(watcher)):
            self._discovery = await Discovery.load(self.client)
            wanted = list(_rights(watcher, verbs, self._discovery, self._living(self._namespaces)))
        await self._create(wanted)
        kept = {(type(each), each.key) for each in wanted}
        stale = [(kind, each.key) for kind, made in self._made.items() for each in made[key]]
        await together(
            self.client.delete(kind, at.name, at.namespace, missing_ok=True)
            for kind, at in stale
            if (kind, at) not in kept
        )

    async def account_for(self, watcher_name: str, namespace: str) -> str:
        """The account of a run about that namespace, or "". Its rights there exist by the time that this returns."""
        if (watcher := self._watchers.get(Key("", watcher_name))) is None or not (verbs := self._verbs_of(watcher)):
            return ""
        self._discovery = self._discovery or await Discovery.load(self.client)
        namespaces = self._living(filter(None, [self._namespaces.get(Key("", namespace))]))
        await self._create(list(_rights(watcher, verbs, self._discovery, namespaces)))
        return _account_of(watcher)

    async def _create(self, wanted: Sequence[Object]) -> None:
        async def create(obj: Object) -> None:
            with suppress(AlreadyExists):
                await self.client.write("create", obj)

        await together(create(each) for each in wanted if self._informers[type(each)].get(each.key) is None)

    @staticmethod
    def _living(namespaces: Iterable[Namespace]) -> list[str]:
        return [each.metadata.name for each in namespaces if not each.is_deleting]

    def _verbs_of(self, watcher: Watcher) -> tuple[str, ...]:
        runbook = self._runbooks.get(Key("", watcher.spec.runbook.name)) if watcher.spec.runbook else None
        is_watching_here = LOCAL in (watcher.spec.clusters or [LOCAL])
        return runbook.spec.grant if runbook and is_watching_here and not watcher.is_deleting else ()

    def _granted(self, _: Object) -> list[Key]:
        return [each.key for each in self._watchers if self._verbs_of(each)]

    def _watcher_changed(self, old: Watcher | None, new: Watcher | None) -> None:
        if (either := new or old) and (
            old is None or new is None or old.metadata.uid != new.metadata.uid or old.spec != new.spec
        ):
            self._controller.enqueue(either.key)


def _watcher_key(made: Object) -> list[Key]:
    owner = controller_of(made) if WATCHER_LABEL in made.metadata.labels else None
    return [Key("", owner.name)] if owner and owner.kind == Watcher.RESOURCE.kind else []


def _account_of(watcher: Watcher) -> str:
    return interception_prefix(watcher.metadata.name) + watcher.metadata.uid[:8]


def _rights(watcher: Watcher, verbs: Sequence[str], discovery: Discovery, namespaces: list[str]) -> Iterator[Object]:
    """The accounts, roles and bindings for a Watcher, in a cluster that has these namespaces."""
    assert watcher.spec.runbook
    name, in_source = _account_of(watcher), watcher.spec.runbook.in_source
    labels, owners = {WATCHER_LABEL: watcher.metadata.uid}, (controller_reference(watcher),)
    metadata = ObjectMeta(name=name, labels=labels, owner_references=owners)

    def named(obj: Object, namespace: str = "") -> Object:
        return with_metadata(obj, name=f"{name}-{sha256(encode(obj)).hexdigest()[:8]}", namespace=namespace)

    def account_in(namespace: str) -> tuple[Subject]:
        return (Subject(kind="ServiceAccount", name=name, namespace=namespace),)

    among = namespaces_in(watcher.spec, LOCAL)
    watched = [each for each in namespaces if covers(among, each)]
    for home in dict.fromkeys([RUNBOOK_NAMESPACE, *(watched if in_source else ())]):
        yield with_metadata(ServiceAccount(metadata=metadata), namespace=home)
    for is_namespaced in (True, False):
        if not (rules := tuple(_rules(watcher, verbs, discovery, is_namespaced))):
            continue
        yield (role := named(ClusterRole(metadata=metadata, rules=rules)))
        ref = RoleRef(api_group=ClusterRole.RESOURCE.group, kind="ClusterRole", name=role.metadata.name)
        if is_namespaced and (in_source or among.include or among.exclude):
            for each in watched:
                subjects = account_in(each if in_source else RUNBOOK_NAMESPACE)
                yield named(RoleBinding(metadata=metadata, role_ref=ref, subjects=subjects), each)
        else:
            yield named(ClusterRoleBinding(metadata=metadata, role_ref=ref, subjects=account_in(RUNBOOK_NAMESPACE)))


def _rules(watcher: Watcher, verbs: Sequence[str], discovery: Discovery, is_namespaced: bool) -> Iterator[PolicyRule]:
    for kind in watcher.spec.resources:
        if (found := discovery.find_kind(kind.api_version, kind.kind)) and found.namespaced == is_namespaced:
            # `kubectl scale` needs it, and it allows nothing that the verb on the object does not.
            scale = (f"{found.plural}/scale",) * discovery.has_subresource(found, "scale")
            yield PolicyRule(verbs=tuple(verbs), api_groups=(found.group,), resources=(found.plural, *scale))
