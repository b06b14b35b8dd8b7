"""Authorization checks that need the written object, and so run as admission plugins."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice

from msgspec.structs import replace

from minikube_py.api.meta.errors import NotFound
from minikube_py.api.meta.objects import Object, with_metadata
from minikube_py.api.meta.resources import Resource
from minikube_py.api.types.rbac_v1 import ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding
from minikube_py.apiserver.auth.action import Action, quoted
from minikube_py.apiserver.auth.authorizer import Authorizer
from minikube_py.apiserver.auth.bootstrap_policy import EVERYTHING
from minikube_py.apiserver.auth.rbac import Rights, actions_of, bound_rules, covers
from minikube_py.apiserver.registry.admission import Attributes, Plugin
from minikube_py.apiserver.registry.registry import Registry

# A rule grants the product of its lists, so a short rule can hold too many permissions to compare one by one.
MOST_PERMISSIONS = 10_000

_LISTS = ("verbs", "api_groups", "resources", "resource_names")
_RBAC = Role.RESOURCE.group
_EMPTY_NAME = "\0"  # Stands for "" among a rule's names, since in an action that means every name.


class CreateOnUpdate(Plugin):
    """An update or an apply that finds no object needs the verb `create` as well."""

    def __init__(self, authorizer: Authorizer) -> None:
        self._authorizer = authorizer

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        return operation == "CREATE"

    async def mutate(self, attrs: Attributes) -> None:
        if (request := attrs.ctx.request).verb != "create":
            self._authorizer.require(attrs.ctx.user, Action.of(request)._replace(verb="create"))


class EscalationCheck(Plugin):
    """RBAC's escalation check: a role or binding may grant only what its writer holds, without `escalate` or `bind`."""

    def __init__(self, registry: Registry, authorizer: Authorizer) -> None:
        self._registry = registry
        self._authorizer = authorizer

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        return resource.group == _RBAC and operation != "DELETE"

    async def validate(self, attrs: Attributes) -> None:
        if attrs.old is not None and _without_collector_fields(attrs.old) == _without_collector_fields(attrs.object):
            return
        if isinstance(attrs.object, Role | ClusterRole):
            self._check_role(attrs, attrs.object)
        else:
            self._check_binding(attrs, attrs.object)

    def _check_role(self, attrs: Attributes, role: Role | ClusterRole) -> None:
        # As in Kubernetes, only the name in the URL counts, and a create has none.
        if self._authorizer.is_allowed(attrs.ctx.user, Action.of(attrs.ctx.request)._replace(verb="escalate")):
            return
        if message := self._not_held_message(attrs, role.rules or ()):
            raise attrs.forbidden(message)
        aggregates = any(isinstance(each, ClusterRole) and each.aggregation_rule for each in (attrs.old, role))
        if aggregates and self._not_held_message(attrs, EVERYTHING):
            raise attrs.forbidden("must have cluster-admin privileges to use the aggregationRule")

    def _check_binding(self, attrs: Attributes, binding: RoleBinding | ClusterRoleBinding) -> None:
        role = binding.role_ref
        bind = Action("bind", _RBAC, f"{role.kind.lower()}s", namespace=binding.metadata.namespace, name=role.name)
        if self._authorizer.is_allowed(attrs.ctx.user, bind):
            return
        if (rules := bound_rules(self._registry.storage, binding)) is None:
            raise NotFound.of(binding.RESOURCE, role.name)
        if message := self._not_held_message(attrs, rules):
            raise attrs.forbidden(message)

    def _not_held_message(self, attrs: Attributes, rules: Sequence[PolicyRule]) -> str:
        user = attrs.ctx.user
        rights = Rights(self._registry.storage, user, attrs.ctx.request.namespace)
        held, rules = set(map(_with_names, rights.rules)), list(map(_with_names, rules))
        wanted = list(islice(actions_of(rules), MOST_PERMISSIONS + 1))
        if len(wanted) > MOST_PERMISSIONS:
            wanted = list(islice(actions_of(_condensed(rules, held)), MOST_PERMISSIONS + 1))
        if not (lacking := [each for each in wanted if not any(covers(rule, each) for rule in held)]):
            too_many = f"granting more than {MOST_PERMISSIONS} permissions at once needs the verb escalate or bind"
            return too_many if len(wanted) > MOST_PERMISSIONS else ""
        who = f"user {quoted(user.name)} (groups={_listed(user.groups)})"
        lines = [f"{who} is attempting to grant RBAC permissions not currently held:", *sorted(set(_lines(lacking)))]
        return "\n".join(lines) + (f"; resolution errors: [{rights.error}]" if rights.error else "")


def _with_names(rule: PolicyRule) -> PolicyRule:
    return replace(rule, resource_names=tuple(each or _EMPTY_NAME for each in rule.resource_names))


def _condensed(rules: Iterable[PolicyRule], held: Iterable[PolicyRule]) -> set[PolicyRule]:
    """Rules that `held` covers only if it covers these. Of the words that it treats alike, one stands for all."""
    holders = defaultdict[tuple[str, str], set[int]](set)
    for index, rule in enumerate(held):
        for field in _LISTS:
            for word in getattr(rule, field):
                holders[field, word].add(index)
    standing_for: dict[tuple[str, frozenset[int]], str] = {}

    @cache
    def sample(field: str, word: str) -> str:
        named_by = holders[field, word]
        if field == "resources" and (subresource := word.partition("/")[2]):
            named_by = named_by | holders[field, f"*/{subresource}"]
        return word and standing_for.setdefault((field, frozenset(named_by)), word)

    def samples(rule: PolicyRule, field: str) -> tuple[str, ...]:
        return tuple(sorted({sample(field, word) for word in getattr(rule, field)}))

    return {replace(rule, **{field: samples(rule, field) for field in _LISTS}) for rule in rules}


def _without_collector_fields(obj: Object) -> Object:
    return with_metadata(obj, owner_references=(), finalizers=(), managed_fields=())


def _lines(actions: Iterable[Action]) -> Iterator[str]:
    """The actions as Kubernetes prints rules: a line for each resource, with its verbs, or each verb on a path."""
    verbs = defaultdict[str, list[str]](list)
    for action in actions:
        if action.path is not None:
            yield f"{{NonResourceURLs:{_listed([action.path])}, Verbs:{_listed([action.verb])}}}"
            continue
        target = f"APIGroups:{_listed([action.group])}, Resources:{_listed([action.full_resource])}"
        target += f", ResourceNames:{_listed([action.name.removeprefix(_EMPTY_NAME)])}" if action.name else ""
        verbs[target].append(action.verb)
    yield from (f"{{{target}, Verbs:{_listed(each)}}}" for target, each in verbs.items())


def _listed(words: Iterable[str]) -> str:
    return f"[{' '.join(map(quoted, words))}]"
