"""Explains a reference to an object that does not exist, with what a rehearsal knows of the manifests."""

import re

from minikube_py.api.encoding.suggestions import closest
from minikube_py.api.meta.resources import Resource
from minikube_py.explain.why.facts import Cause, Facts

_TYPO = 0.8  # How alike two names must be for one to count as a misspelling of the other.
_TYPO_IN_WORD = 0.65
_MOST_COMPARED = 500


async def absent(
    cause: Cause, resource: Resource, name: str, namespace: str, facts: Facts, *, names_namespace: bool = False
) -> Cause:
    """The cause, whose problem ends in "which does not exist", with why that is so.

    With `names_namespace`, the reference has a field for the namespace, beside the one at the cause's path.
    """
    if (rehearsal := facts.rehearsal) is None:
        return cause
    identity = resource.kind, namespace, name
    if is_faulty(resource, name, namespace, facts):
        return cause._replace(severity="note")
    why = rehearsal.out_of_order.get(identity)
    if why is None and (elsewhere := namespace and await _namespace_of(resource, name, facts)):
        if {namespace, elsewhere} & rehearsal.misspelt_namespaces:
            return cause._replace(severity="note")
        cause = cause._replace(path=(*cause.path[:-1], "namespace")) if names_namespace else cause
        why = f'is in the namespace "{elsewhere}" and not in "{namespace}"'
    if why is None and (near := await lookalike(resource, name, namespace, facts)):
        why = f'nothing creates (did you mean "{near}"?)'
    ending = f"which {why or 'nothing creates'}"
    problem, of_owner = (each.replace("which does not exist", ending) for each in (cause.problem, cause.of_owner))
    return cause._replace(problem=problem, of_owner=of_owner)


def is_faulty(resource: Resource, name: str, namespace: str, facts: Facts) -> bool:
    """Whether the object's own manifest has a mistake, which is then the cause of whatever needs the object."""
    if (rehearsal := facts.rehearsal) is None:
        return False
    is_unread = any(mentions(text, name) and resource.kind in text for text in rehearsal.unreadable)
    return is_unread or (resource.kind, namespace, name) in rehearsal.faulty


async def lookalike(resource: Resource, name: str, namespace: str, facts: Facts) -> str:
    """The name of the object whose name is most like this one, or ""."""
    names = [each.name for each in (await facts.objects(resource, namespace)).values() if each.name != name]
    return closest(name, names[:_MOST_COMPARED], _TYPO)


def is_misspelt(text: str, meant: str) -> bool:
    """Whether the two are alike, and not only for the words that they share, as a chart's names are."""
    if text == meant or not closest(text, [meant], _TYPO):
        return False
    words, its_words = (re.split("[-._]", each) for each in (text, meant))
    own, its_own = ("".join(it for it in a if it not in b) for a, b in ((words, its_words), (its_words, words)))
    return not own or not its_own or bool(closest(own, [its_own], _TYPO_IN_WORD))


def mentions(text: str, name: str) -> bool:
    return name in text and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", text) is not None


async def _namespace_of(resource: Resource, name: str, facts: Facts) -> str:
    async def index() -> dict[str, str]:
        return {each.name: each.namespace for each in (await facts.objects(resource)).values()}

    return (await facts.memoized((_namespace_of, resource), index)).get(name, "")
