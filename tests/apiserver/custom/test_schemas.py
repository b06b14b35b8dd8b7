"""Kubernetes' verdicts on schemas and values, its surprises included. The differential tester found them."""

import pytest

from minikube_py.api.meta.errors import BadRequest, Invalid
from tests.support.custom import (
    OPEN,
    TEXT,
    WHOLE,
    define,
    definition,
    definitions,
    fields,
    items,
    ruled,
    version,
    widget,
)

NAME = "widgets.example.com"
NUMBER = {"type": "number"}
EMBEDDED = OPEN | {"x-kubernetes-embedded-resource": True}
KEYED = items(fields(a=TEXT, b=WHOLE) | {"required": ["a"]}, "map", "a")
UNTYPED = {"x-kubernetes-preserve-unknown-fields": True, "properties": {"a": ruled(TEXT, "true")}}
NEVER_CHANGES = {"rule": "self == oldSelf.orValue(self)", "optionalOldSelf": True}


def formatted(name):
    return TEXT | {"format": name}


async def complaint(write):
    try:
        await write
    except Invalid as error:
        return error.message
    return None


def assert_verdict(found, wanted):
    assert found is None if wanted is None else wanted in (found or "accepted")


@pytest.mark.parametrize(
    ("schema", "wanted"),
    [
        (TEXT | {"dependencies": {}}, "dependencies is not supported"),
        ({"type": "array", "items": 5}, "items: Required value: must be specified"),
        (TEXT | {"$schema": "a"}, "OpenAPIV3Schema 'schema' is not supported"),
        (TEXT | {"pattern": r"\C"}, r"invalid escape sequence: `\C`"),
        (TEXT | {"pattern": "a**"}, "invalid nested repetition operator: `**`"),
        (EMBEDDED | fields(metadata=EMBEDDED), "must not be used inside of resource meta"),
        (EMBEDDED | fields(metadata=fields(name=TEXT | {"default": "a/b"})), "must result in valid metadata"),
        (ruled(TEXT | {"default": "a"}, "self != oldSelf"), "failed rule: self != oldSelf"),
        (ruled(items({"x-kubernetes-preserve-unknown-fields": True}), "true"), "failed to construct type information"),
        ({"type": "object", "additionalProperties": TEXT | {"default": 1}}, None),
        (ruled(fields(a=UNTYPED), "true"), "failed to construct type information"),
        (fields(a=UNTYPED), None),
        (formatted("odd") | {"default": []}, None),
        (formatted("odd") | {"default": {}}, "must be of type odd"),
        (fields(a=ruled(WHOLE, "1")) | {"uniqueItems": True}, "cel expression must evaluate to a bool"),
        (ruled(fields(a=TEXT), {"rule": "true", "fieldPath": r"['\a']"}), "must be a valid path"),
        (fields(a=TEXT) | {"allOf": [{"additionalProperties": False}]}, None),
    ],
)
async def test_schemas(client, schema, wanted):
    assert_verdict(await complaint(define(client, version(schema))), wanted)


@pytest.mark.parametrize(
    ("schema", "value", "wanted"),
    [
        (TEXT | {"pattern": r"^\p{L}{1,30}$"}, "Zoë", None),
        (TEXT | {"pattern": r"^\p{L}{1,30}$"}, "Zoë2", "should match"),
        (NUMBER | {"multipleOf": 0.5}, 1, "must be positive: 0"),
        (NUMBER | {"multipleOf": 0.5}, 1.0, None),
        (NUMBER | {"minimum": 0.5}, 0, None),
        (NUMBER | {"minimum": 0.5}, 0.0, "should be greater than or equal to 0.5"),
        (NUMBER | {"maximum": 1}, 2e6, "Invalid value: 2e+06"),
        (WHOLE, 1e18, 'must be of type integer: "number"'),
        (ruled(WHOLE, "self > 0"), 1.0, "expected int, got float64"),
        (ruled(items(fields(a=TEXT) | {"x-kubernetes-map-type": "atomic"}, "set"), "self == self"), [{}], "unhashable"),
        (ruled(fields(n=WHOLE), "self.n > 0"), {"n": 1.0}, "expected int, got float64"),
        (ruled(formatted("byte"), "size(self) > 0"), "+/8=", "Invalid byte formatted string"),
        (ruled(TEXT | {"maxLength": 9}, "!format.byte().validate(self).hasValue()"), "YWJj=", "failed rule"),
        (ruled(TEXT | {"maxLength": 9}, "!format.byte().validate(self).hasValue()"), "YWJj", None),
        (ruled(formatted("date-time"), "self == self"), "2020-01-02t03:04:05z", "Invalid date-time formatted string"),
        (ruled(formatted("date"), "self < timestamp(0)"), "0000-01-01", None),
        (formatted("date"), 1, 'must be of type date: "int64"'),
        (formatted("byte"), "", "must be of type byte"),
        (formatted("hostname"), "ab-c", "must be of type hostname"),
        (formatted("email"), "a..b@c", "must be of type email"),
        (formatted("uri"), "http://a b", "must be of type uri"),
        (formatted("cidr"), "01.2.3.0/024", None),
        (formatted("creditcard"), "0000000000000000", "must be of type creditcard"),
        (EMBEDDED, {"apiVersion": "v1", "kind": "A", "metadata": {"namespace": "A"}}, "spec.a.metadata.namespace"),
    ],
)
async def test_values(client, schema, value, wanted):
    widgets = await define(client, version(fields(a=schema)))
    assert_verdict(await complaint(widgets.create(widget({"a": value}))), wanted)


async def test_a_whole_number_is_stored_as_an_integer(client):
    widgets = await define(client, version(fields(a=WHOLE)))
    for options in ({"dry_run": True}, {}):
        assert type((await widgets.create(widget({"a": 1.0}), **options))["spec"]["a"]) is int


@pytest.mark.parametrize(
    ("schema", "old", "new", "wanted"),
    [
        (KEYED | {"maxItems": 1}, [{"a": "a"}, {"a": "b"}], [{"a": "b"}, {"a": "a"}], None),
        (KEYED, [{"b": 1}], [{"b": 1}], "spec.a[0].a: Required"),
        (OPEN | {"required": ["a"]}, {"odd": 1}, {"odd": 1}, "spec.a.a: Required"),
        (ruled(WHOLE, "self > 0"), 0, 0, None),
        (ruled(WHOLE, "1 / self > 0"), 0, 0, "division by zero"),
        (ruled(formatted("duration"), "self == self"), "9" * 20 + "s", "9" * 20 + "s", "Invalid duration"),
        (ruled(fields(n=WHOLE), "self == oldSelf"), {"n": "x"}, {"n": "x"}, "invalid data, expected int, got string"),
        (ruled(TEXT, NEVER_CHANGES | {"messageExpression": "oldSelf.orValue('')"}), "x", "y", '"string": x'),
        (ruled(TEXT, NEVER_CHANGES | {"messageExpression": "oldSelf.value()"}), "x", "y", "failed rule"),
    ],
)
async def test_what_ratchets(client, schema, old, new, wanted):
    await (await define(client)).create(widget({"a": old}))
    widgets = await define(client, version(fields(a=schema, b=WHOLE)))
    assert_verdict(await complaint(widgets.merge("a", {"spec": {"a": new, "b": 1}})), wanted)


async def test_a_status_is_validated_alone(client):
    await (await define(client)).create(widget({"odd": 1}))
    status = fields(a=WHOLE | {"minimum": 1})
    widgets = await define(client, version(OPEN | {"required": ["a"]}, status=status, subresources={"status": {}}))
    await widgets.merge("a", {"status": {"a": 1}}, subresource="status")
    with pytest.raises(Invalid, match=r"status\.a: Invalid value: 0: a in body should be greater"):
        await widgets.merge("a", {"status": {"a": 0}}, subresource="status")


async def test_the_status_subresource_is_an_empty_object(client):
    with pytest.raises(BadRequest, match=r"subresources\.status"):
        await definitions(client).create(definition(version(subresources={"status": True})))
    made = await definitions(client).create(definition(version(subresources={"status": {"enabled": True}})))
    assert made["spec"]["versions"][0]["subresources"] == {"status": {}}


async def test_a_new_definition_has_null_conditions(client):
    assert (await definitions(client).create(definition()))["status"]["conditions"] is None


async def test_a_served_definition_cannot_get_a_bundle_without_certificates(client):
    await define(client)
    config = {"url": "https://127.0.0.1:1", "caBundle": "Cg=="}
    conversion = {"strategy": "Webhook", "webhook": {"clientConfig": config, "conversionReviewVersions": ["v1"]}}
    with pytest.raises(Invalid, match="unable to load root certificates"):
        await definitions(client).merge(NAME, {"spec": {"conversion": conversion}})
    await definitions(client).create(definition(kind="Other", conversion=conversion))


async def test_a_column_keeps_its_priority(client):
    column = {"name": "A", "type": "string", "jsonPath": ".spec.a", "priority": 5}
    widgets = await define(client, version(additionalPrinterColumns=[column]))
    assert (await widgets("list", view="table"))["columnDefinitions"][1]["priority"] == 5
