"""The limits on what rules may cost. The factors and the thresholds are those of Kubernetes."""

import pytest

from minikube_py.api import Request
from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.errors import Invalid
from minikube_py.api.meta.resources import Resource
from tests.support import snapshots
from tests.support.custom import TEXT, WHOLE, Calls, define, definition, definitions, fields, ruled, version, widget

LOWERCASE = "self.all(x, x.matches('^[a-z]+$'))"


def copies(rule, count):
    """The rule with more and more spaces after it, since an apply refuses a repeated one."""
    return [rule + " " * each for each in range(count)]


def texts(most=None, longest=None):
    text = TEXT | ({"maxLength": longest} if longest else {})
    return {"type": "array", "items": text} | ({"maxItems": most} if most else {})


@pytest.mark.parametrize(
    ("schema", "wanted"),
    [
        (ruled(texts(), LOWERCASE), "estimated rule cost exceeds budget by factor of more than 100x"),
        (ruled(texts(20), LOWERCASE), "estimated rule cost exceeds budget by factor of 1.258300x"),
        (ruled(texts(100), LOWERCASE), "estimated rule cost exceeds budget by factor of 6.3x"),
        (texts(100) | {"items": ruled(TEXT, "self.matches('^[a-z]+$')")}, "by factor of 6.3x"),
        (ruled(WHOLE, {"rule": "true", "messageExpression": "'no ' + string(self)"}), "messageExpression cost exceeds"),
        (
            ruled(texts(15), *copies(LOWERCASE, 11)),
            "total for entire OpenAPIv3 schema exceeds budget by factor of 1.038098x",
        ),
    ],
)
async def test_a_rule_that_may_cost_too_much_is_refused(client, schema, wanted):
    with pytest.raises(Invalid) as refusal:
        await define(client, version(schema))
    assert wanted in refusal.value.message


@pytest.mark.parametrize("schema", [texts(15), texts(1000, 1000)])
async def test_limits_make_a_rule_affordable(client, schema):
    widgets = await define(client, version(ruled(schema, LOWERCASE)))
    assert (await widgets.create(widget(["a"])))["spec"] == ["a"]


async def test_one_evaluation_may_cost_a_million(client):
    widgets = await define(client, version(ruled(TEXT | {"enum": ["a" * 9990, "a" * 9991]}, "self.contains(self)")))
    await widgets.create(widget("a" * 9990))
    with pytest.raises(Invalid, match="call cost exceeds limit for rule"):
        await widgets.create(widget("a" * 9991, "b"))


async def test_the_rules_of_one_write_may_cost_ten_million(client):
    widgets = await define(client, version(ruled(TEXT | {"enum": ["a" * 9990]}, *copies("self.contains(self)", 10))))
    await widgets.create(widget("a" * 9990))
    await define(client, version(ruled(TEXT | {"enum": ["a" * 9990]}, *copies("self.contains(self)", 11))))
    with pytest.raises(Invalid, match="running out of cost budget"):
        await widgets.create(widget("a" * 9990, "b"))


async def test_a_large_pattern_is_affordable_for_many_values(client):
    widgets = await define(client, version(texts() | {"items": TEXT | {"pattern": r"^\p{L}{1,255}$"}}))
    assert len((await widgets.create(widget(["Zoë"] * 500)))["spec"]) == 500


async def test_a_stored_definition_that_costs_too_much_is_served_and_updated(client, monkeypatch):
    costly = version(fields(names=ruled(texts(), LOWERCASE)))
    with monkeypatch.context() as earlier:
        earlier.setattr("minikube_py.apiserver.kinds.apiextensions.definitions.schema_errors", lambda *_: ())
        widgets = await define(client, costly)
    with pytest.raises(Invalid, match="failed rule"):
        await widgets.create(widget({"names": ["A"]}))
    await definitions(client).apply(definition(costly, names={"shortNames": ["wd"]}))
    with pytest.raises(Invalid, match="exceeds budget"):
        await define(client, version(fields(names=ruled(texts(), LOWERCASE), more=TEXT)))


async def test_a_snapshot_with_a_definition_that_costs_too_much_loads(client):
    saved = snapshots.definition("example.com", versions=[version(ruled(texts(), LOWERCASE))])
    toy = snapshots.held("example.com/v1", "Toy", "a", {"namespace": "default"}, spec=["a"])
    await client.send(Request(verb="create", path="/restore", body=encode([saved, toy]), parameters={"saved": "true"}))
    assert (await Calls(client, Resource("example.com/v1", "Toy", "toys"))("get", "a"))["spec"] == ["a"]
