"""What has not changed is not checked again, and the answers are as if it were."""

import asyncio
from random import Random

import pytest

from minikube_py.api import cel
from minikube_py.api.meta.errors import Invalid
from minikube_py.apiserver.custom import lifecycle
from minikube_py.apiserver.kinds.apiextensions.schema import violations
from minikube_py.apiserver.kinds.apiextensions.schema.tree import ABSENT, Node
from tests.support.custom import TEXT, WHOLE, define, definitions, fields, items, ruled, version, widget


async def test_an_update_evaluates_only_the_rules_of_what_it_changes(client, monkeypatch):
    schema = fields(a=ruled(TEXT, "self != 'not a'"), b=ruled(TEXT, "self != 'not b'"))
    widgets = await define(client, version(schema))
    monkeypatch.setattr(violations, "_passed", {})
    await widgets.create(widget({"a": "1", "b": "1"}))

    evaluated, run = [], cel.Expression.run
    monkeypatch.setattr(cel.Expression, "run", lambda rule, *rest: evaluated.append(rule.text) or run(rule, *rest))
    await widgets.merge("a", {"spec": {"b": "2"}})
    assert evaluated == ["self != 'not b'"]


async def test_what_is_not_evaluated_again_is_still_paid_for(client):
    def costing(millions):
        return ruled(TEXT | {"enum": ["a" * 9990]}, *("self.contains(self)" + " " * each for each in range(millions)))

    widgets = await define(client, version(fields(a=costing(6), b=costing(5))))
    await widgets.create(widget({"a": "a" * 9990}))
    await widgets.create(widget({"b": "a" * 9990}, "b"))
    with pytest.raises(Invalid, match="running out of cost budget"):
        await widgets.merge("a", {"spec": {"b": "a" * 9990}})


def test_the_errors_are_the_same_with_and_without_what_has_passed(monkeypatch):
    optional = {"rule": "oldSelf.hasValue() || self < 2", "optionalOldSelf": True}
    item = ruled(fields(key=WHOLE, rising=ruled(WHOLE, "self >= oldSelf", optional)), "self.key != 2")
    spec = ruled(fields(keyed=items(item, "map", "key"), n=ruled(WHOLE, "self != 0")), "self.n >= size(self.keyed)")
    root, random, passed, outcomes = Node(fields(spec=spec), is_root=True), Random(1), {}, set()

    def any_object():
        keyed = [{"key": key, "rising": random.choice([0, 1, 1, 1.0, 2])} for key in random.sample(range(3), 2)]
        return {"spec": {"keyed": keyed[: random.randrange(3)], "n": random.randrange(3)}}

    for _ in range(1000):
        new = any_object()
        old = random.choice([ABSENT, new, any_object(), any_object()])
        monkeypatch.setattr(violations, "_passed", {})
        wanted = violations.all_errors(new, root, old)
        monkeypatch.setattr(violations, "_passed", passed)
        assert violations.all_errors(new, root, old) == wanted
        outcomes.add(len(wanted))
    assert {0, 1, 2} <= outcomes


async def test_a_new_definition_has_only_its_own_names_checked(client, monkeypatch):
    for kind in ("Apple", "Pear", "Plum"):
        await define(client, kind=kind)
    await define(client, kind="Fig", group="other.example.com")  # By its end, the others' checks are over.

    checked, check = set(), lifecycle.desired_status
    monkeypatch.setattr(
        lifecycle, "desired_status", lambda it, *rest: checked.add(it.spec.names.kind) or check(it, *rest)
    )
    await define(client)
    assert checked - {"Fig"} == {"Widget"}


async def test_of_definitions_made_at_once_one_gets_a_name_and_another_when_that_goes(client):
    async def holders():
        listed = (await definitions(client)("list"))["items"]
        return [each["metadata"]["name"] for each in listed if each["status"]["acceptedNames"].get("shortNames")]

    await asyncio.gather(*(define(client, kind=kind, names={"shortNames": ["it"]}) for kind in ("Fig", "Pear", "Plum")))
    [first] = await holders()
    await definitions(client).merge(first, {"spec": {"names": {"shortNames": None}}})
    await define(client)  # By its end, the check that follows the release of the name is over.
    [second] = await holders()
    assert second != first
