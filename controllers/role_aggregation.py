"""The ClusterRole aggregation controller: a role with an `aggregationRule` gets the rules of the roles it selects."""

from minikube_py.api import Key
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.types.rbac_v1 import ClusterRole
from minikube_py.runtime import Manager

from .shared.base import Loop

_NAME = "clusterrole-aggregation-controller"


class RoleAggregator(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, _NAME, field_manager=_NAME)
        self._roles = manager.informer(ClusterRole)
        self._selectors: dict[Key, list[Selector]] = {}  # For each role with an aggregationRule.
        self._roles.on_change(self._track)
        manager.controller(_NAME, self.reconcile).watch(self._roles, self._affected_by)

    def _track(self, old: ClusterRole | None, new: ClusterRole | None) -> None:
        if old is not None:
            self._selectors.pop(old.key, None)
        if new is not None and new.aggregation_rule is not None:
            self._selectors[new.key] = [Selector.of(each) for each in new.aggregation_rule.cluster_role_selectors]

    def _affected_by(self, role: ClusterRole) -> list[Key]:
        return [
            key
            for key, selectors in self._selectors.items()
            if key == role.key or any(each.matches(role.metadata.labels) for each in selectors)
        ]

    async def reconcile(self, key: Key) -> None:
        if (role := self._roles.get(key)) is None or key not in self._selectors:
            return
        others = sorted((each for each in self._roles if each.key != key), key=lambda each: each.key)
        rules = dict.fromkeys(
            rule
            for selector in self._selectors[key]
            for other in others
            if selector.matches(other.metadata.labels)
            for rule in other.rules or ()
        )
        # Order is ignored. Otherwise two roles that select each other could reorder one another for ever.
        if rules.keys() == set(role.rules or ()):
            return
        # The UID keeps the apply from bringing back a role that was deleted meanwhile.
        metadata = {"name": key.name, "uid": role.metadata.uid}
        await self.client.apply(ClusterRole, {"metadata": metadata, "rules": list(rules)}, force=True)
