import asyncio
from contextlib import aclosing

import pytest

from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta.errors import (
    ApiError,
    BadRequest,
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    UnsupportedMediaType,
)
from tests.support.blackbox import PATIENCE, condition
from tests.support.conversion import VERSIONS, conversion_webhook
from tests.support.custom import OPEN, TEXT, WHOLE, definition, fields, items, ruled, version, widget

SCALE = {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.count", "labelSelectorPath": ".status.pods"}


async def eventually(attempt):
    """Kubernetes says nothing when a definition takes effect, so there is no watch to follow."""
    async with asyncio.timeout(PATIENCE):
        while True:
            try:
                return await attempt()
            except (ApiError, AssertionError, ValueError):
                await asyncio.sleep(0.05)


class Widgets:
    """A kind in a group of the test's own."""

    def __init__(self, kube):
        self.kube = kube
        self.group = f"{kube.namespace}.example.com"
        self.name = f"widgets.{self.group}"

    def __call__(self, spec=None, name="a", version="v1", **metadata):
        return widget(spec, name, f"{self.group}/{version}", **metadata)

    def within(self, version):
        return f"widgets.{version}.{self.group}"

    async def define(self, *versions, **options):
        await self.kube.create(definition(*versions, group=self.group, **options))

        async def served():
            await self.kube.rediscover()
            for each in versions or [version()]:
                await self.kube.list(self.within(each["name"]))

        await eventually(served)

    async def redefine(self, *versions):
        await self.kube.patch("crd", self.name, {"spec": {"versions": versions}})

    async def patch(self, patch, **options):
        return await self.kube.patch(self.within("v1"), "a", patch, **options)

    async def apply(self, obj, manager, **options):
        kind = self.within(obj["apiVersion"].rpartition("/")[2])
        return await self.kube.patch(kind, "a", obj, "apply", field_manager=manager, **options)


@pytest.fixture
def widgets(kube):
    return Widgets(kube)


async def complaints(attempt):
    with pytest.raises(Invalid) as refusal:
        await attempt
    return sorted(map(str, refusal.value.causes))


async def test_a_definition_is_established_and_discovered(kube, widgets):
    names = {"singular": "gizmo", "shortNames": ["wd"], "categories": ["toys"], "listKind": "Widgets"}
    await widgets.define(version(subresources={"status": {}, "scale": SCALE}), version(name="v2"), names=names)
    made = await kube.get("crd", widgets.name)
    assert [(each["type"], each["status"], each["reason"]) for each in made["status"]["conditions"]] == [
        ("NamesAccepted", "True", "NoConflicts"),
        ("Established", "True", "InitialNamesAccepted"),
    ]
    assert (made["status"]["acceptedNames"], made["status"]["storedVersions"]) == (made["spec"]["names"], ["v1"])
    assert (await kube.path(f"/apis/{widgets.group}")).json()["preferredVersion"]["version"] == "v2"
    rows = {row["name"]: row for row in (await kube.path(f"/apis/{widgets.group}/v1")).json()["resources"]}
    assert {name: row["kind"] for name, row in rows.items()} == {
        "widgets": "Widget",
        "widgets/status": "Widget",
        "widgets/scale": "Scale",
    }
    assert [rows["widgets"][key] for key in ("singularName", "shortNames", "categories")] == ["gizmo", ["wd"], ["toys"]]
    assert (await kube.send("list", widgets.name))["kind"] == "Widgets"

    async def published():
        document = (await kube.path(f"/openapi/v3/apis/{widgets.group}/v1")).json()
        return document["components"]["schemas"][f"com.example.{kube.namespace}.v1.Widget"]

    assert (await eventually(published))["properties"]["spec"] == OPEN


async def test_a_name_that_is_taken_is_given_when_its_holder_goes(kube, widgets):
    await widgets.define(names={"shortNames": ["w"]})
    name = f"wheels.{widgets.group}"
    await kube.create(definition(group=widgets.group, kind="Wheel", names={"shortNames": ["w"]}))
    waiting = await kube.until("crd", name, lambda crd: crd["status"].get("conditions"))
    assert [(each["status"], each["reason"], each["message"]) for each in waiting["status"]["conditions"]] == [
        ("False", "ShortNamesConflict", '"w" is already in use'),
        ("False", "NotAccepted", "not all names are accepted"),
    ]
    await kube.delete("crd", widgets.name)
    await kube.until("crd", name, lambda crd: condition(crd, "Established")["status"] == "True")


@pytest.mark.parametrize(
    ("spec", "path", "words"),
    [
        (fields(a={}), ".properties[a].type", "must not be empty for specified object fields"),
        ({"type": "array"}, ".items", "must be specified"),
        (items({}), ".items.type", "must not be empty for specified array items"),
        (TEXT | {"pattern": "("}, ".pattern", "must be a valid regular expression"),
        (TEXT | {"anyOf": [{"description": "x"}]}, ".anyOf[0].description", "must be empty to be structural"),
        (items(TEXT) | {"uniqueItems": True}, ".uniqueItems", "cannot be set to true"),
        (TEXT | {"$ref": "x"}, ".$ref", "$ref is not supported"),
        (items(fields(k=TEXT), "map", "k"), ".items.properties[k].default", "must have a default or be a required"),
        (items(fields(k=TEXT), "set"), ".items.x-kubernetes-map-type", "must be atomic"),
        (WHOLE | {"default": "x"}, ".default", "must be of type integer"),
        (fields(a=TEXT) | {"default": {"b": 1}}, ".default", "must not have unknown fields"),
        (ruled(WHOLE | {"default": 5}, "self < 3"), ".default", "failed rule: self < 3"),
        (ruled(fields(a=WHOLE), "self.a >"), ".x-kubernetes-validations[0].rule", "compilation failed"),
        (ruled(fields(a=WHOLE), "self.b > 1"), ".x-kubernetes-validations[0].rule", "undefined field 'b'"),
        (ruled(WHOLE, "self"), ".x-kubernetes-validations[0].rule", "must evaluate to a bool"),
        (items(ruled(WHOLE, "self == oldSelf")), ".items.x-kubernetes-validations[0].rule", "uncorrelatable"),
        (ruled(WHOLE, {"rule": "true", "fieldPath": ".x"}), ".x-kubernetes-validations[0].fieldPath", "valid path"),
    ],
)
async def test_a_bad_schema_is_refused(kube, widgets, spec, path, words):
    [complaint] = await complaints(kube.create(definition(version(spec), group=widgets.group), dry_run=True))
    assert complaint.startswith(f"spec.validation.openAPIV3Schema.properties[spec]{path}: ")
    assert words in complaint


async def test_pruning_and_defaults(kube, widgets):
    spec = fields(
        size=WHOLE | {"default": 1},
        maybe=TEXT | {"nullable": True, "default": "x"},
        plain=TEXT,
        inner=fields(depth=WHOLE | {"default": 2}) | {"default": {}},
        parts=items(fields(port=WHOLE | {"default": 80})),
        free=OPEN | fields(strict=fields(a=TEXT)),
        template=OPEN | {"x-kubernetes-embedded-resource": True},
    )
    await widgets.define(version(spec))
    pod = {"apiVersion": "v1", "kind": "Pod", "spec": {"x": 1}}
    sent = {"size": None, "maybe": None, "plain": None, "parts": [{"odd": 1}], "typo": 1}
    sent |= {"free": {"any": [{"b": None}], "strict": {"b": 1}}, "template": pod | {"metadata": {"name": "p", "z": 1}}}
    response = await kube.client.send(kube.request("create", widgets.name, body=widgets(sent)))
    assert response.json()["spec"] == {
        "size": 1,
        "maybe": None,
        "inner": {"depth": 2},
        "parts": [{"port": 80}],
        "free": {"any": [{"b": None}], "strict": {}},
        "template": pod | {"metadata": {"name": "p"}},
    }
    unknown = ["free.strict.b", "parts[0].odd", "template.metadata.z", "typo"]
    assert sorted(response.warnings) == [f'unknown field "spec.{each}"' for each in unknown]
    with pytest.raises(BadRequest, match=r'strict decoding error: unknown field "spec\.typo"'):
        await kube.create(widgets({"typo": 1}, "b"), field_validation="Strict")
    with pytest.raises(UnsupportedMediaType):
        await widgets.patch({}, patch_type="strategic")


async def test_values_are_held_to_the_schema(kube, widgets):
    cases = {
        "a": (WHOLE, "x", 'Invalid value: "string": spec.a in body must be of type integer: "string"'),
        "b": (TEXT | {"enum": ["x"]}, "y", 'Unsupported value: "y": supported values: "x"'),
        "c": (WHOLE | {"minimum": 3}, 1, "Invalid value: 1: spec.c in body should be greater than or equal to 3"),
        "d": (WHOLE | {"multipleOf": 3}, 4, "Invalid value: 4: spec.d in body should be a multiple of 3"),
        "e": (TEXT | {"maxLength": 2}, "abc", "Too long: may not be more than 2 bytes"),
        "f": (TEXT | {"pattern": "^a$"}, "b", "Invalid value: \"b\": spec.f in body should match '^a$'"),
        "g": (TEXT | {"format": "ipv4"}, "1.2", 'Invalid value: "1.2": spec.g in body must be of type ipv4: "1.2"'),
        "h": (items(TEXT) | {"minItems": 1}, [], "Invalid value: 0: spec.h in body should have at least 1 items"),
    }
    schemas = {name: schema for name, (schema, _, _) in cases.items()}
    await widgets.define(version(fields(**schemas, tags=items(TEXT, "set")) | {"required": ["z"]}))
    found = await complaints(
        kube.create(widgets({name: case[1] for name, case in cases.items()} | {"tags": ["x"] * 2}))
    )
    assert found == [
        *(f"spec.{name}: {case[2]}" for name, case in cases.items()),
        'spec.tags[1]: Duplicate value: "x"',
        "spec.z: Required value",
    ]


FORMATS = {
    "byte": ("aGk=", "hi!"),
    "cidr": ("10.0.0.1/8", "10.0.0.1"),
    "creditcard": ("4111-1111-1111-1111", "4111111111111112"),
    "date": ("2024-02-29", "2023-02-29"),
    "date-time": ("2024-01-01T10:00:00.5+01:00", "2024-01-01 10:00"),
    "duration": ("1h30m", "soon"),
    "email": ("Ann <a@b.c>", "ann"),
    "hexcolor": ("#fA0", "#ff00"),
    "hostname": ("a-1.example.com", "-a.example.com"),
    "ipv4": ("10.0.0.1", "10.0.0.256"),
    "ipv6": ("fe80::1", "10.0.0.1"),
    "isbn": ("978-0321751041", "0321751044"),
    "mac": ("00:11:22:aa:bb:cc", "00:11:22"),
    "rgbcolor": ("rgb(1, 20, 255)", "rgb(1,2,256)"),
    "uri": ("https://a/b?c", "a/b"),
    "uuid4": ("57b73598-8764-4ad0-a76a-679bb6640eb1", "57b73598-8764-3ad0-a76a-679bb6640eb1"),
}


async def test_formats(kube, widgets):
    await widgets.define(version(fields(**{name: TEXT | {"format": name} for name in FORMATS})))
    await kube.create(widgets({name: good for name, (good, _) in FORMATS.items()}))
    found = await complaints(kube.create(widgets({name: bad for name, (_, bad) in FORMATS.items()}, "b")))
    assert {each.partition(":")[0] for each in found} == {f"spec.{name}" for name in FORMATS}


async def test_rules(kube, widgets):
    ordered = {"rule": "self.low <= self.high", "messageExpression": "'over ' + self.unit", "fieldPath": ".low"}
    frozen = {"rule": "self == oldSelf", "message": "is fixed", "reason": "FieldValueForbidden"}
    first = {"rule": "oldSelf.hasValue() || self == 0", "optionalOldSelf": True}
    part = fields(name=TEXT, count=ruled(WHOLE, "self >= oldSelf")) | {"required": ["name"]}
    unit = ruled(TEXT | {"maxLength": 9}, frozen)
    spec = fields(low=WHOLE, high=WHOLE, unit=unit, turn=ruled(WHOLE, first), parts=items(part, "map", "name"))
    await widgets.define(version(ruled(spec, ordered)))

    assert await complaints(kube.create(widgets({"low": 2, "high": 1, "unit": "cm", "turn": 1}))) == [
        'spec.low: Invalid value: "object": over cm',
        'spec.turn: Invalid value: "integer": failed rule: oldSelf.hasValue() || self == 0',
    ]
    assert await complaints(kube.create(widgets({"low": 2}))) == [
        'spec: Invalid value: "object": no such key: high evaluating rule: self.low <= self.high'
    ]
    assert "some validation rules were not checked" in (await complaints(kube.create(widgets({"low": "x"}))))[0]
    await kube.create(widgets({"low": 1, "high": 1, "unit": "cm", "turn": 0, "parts": [{"name": "x", "count": 5}]}))
    change = {"unit": "m", "turn": 1, "parts": [{"name": "y", "count": 1}, {"name": "x", "count": 4}]}
    assert await complaints(widgets.patch({"spec": change})) == [
        'spec.parts[1].count: Invalid value: "integer": failed rule: self >= oldSelf',
        "spec.unit: Forbidden: is fixed",
    ]


async def test_a_new_schema_gives_defaults_on_read_and_ratchets(kube, widgets):
    await widgets.define(version(fields(size=WHOLE, name=TEXT, note=TEXT, gone=TEXT)))
    await kube.create(widgets({"size": 9, "name": "x", "gone": "x"}))
    name = ruled(TEXT, "self != 'x'")
    await widgets.redefine(version(fields(size=WHOLE | {"maximum": 5}, name=name, note=TEXT | {"default": "new"})))

    async def reshaped():
        assert (await kube.get(widgets.name, "a"))["spec"] == {"size": 9, "name": "x", "note": "new"}

    await eventually(reshaped)
    assert (await widgets.patch({"spec": {"note": "other"}}))["spec"]["size"] == 9
    assert await complaints(widgets.patch({"spec": {"size": 8}})) == [
        "spec.size: Invalid value: 8: spec.size in body should be less than or equal to 5"
    ]


async def test_status_scale_and_generation(kube, widgets):
    status = fields(count=WHOLE | {"default": 0}, pods=TEXT) | {"default": {}}
    await widgets.define(version(fields(size=WHOLE), status=status, subresources={"status": {}, "scale": SCALE}))

    def summary(obj):
        return obj["metadata"]["generation"], obj["spec"]["size"], obj["status"]["count"], "labels" in obj["metadata"]

    assert summary(await kube.create(widgets({"size": 1}) | {"status": {"count": 7}})) == (1, 1, 0, False)
    everything = {"metadata": {"labels": {"a": "b"}}, "spec": {"size": 2}, "status": {"count": 3, "pods": "a=b"}}
    assert summary(await widgets.patch(everything, subresource="status")) == (1, 1, 3, False)
    assert summary(await widgets.patch(everything | {"status": {"count": 4}})) == (2, 2, 3, True)
    [complaint] = await complaints(widgets.patch({"status": {"count": -1}}, subresource="status"))
    assert complaint == ".status.count: Invalid value: -1: should be a non-negative integer"

    scale = await kube.get(widgets.name, "a", subresource="scale")
    assert (scale["spec"], scale["status"]) == ({"replicas": 2}, {"replicas": 3, "selector": "a=b"})
    wanted = scale | {"metadata": {"name": "a"}, "spec": {"replicas": 5}}
    await kube.send("update", widgets.name, "a", subresource="scale", body=wanted)
    assert summary(await kube.get(widgets.name, "a")) == (3, 5, 3, True)
    assert "must be specified for an update" in (await complaints(kube.update(widgets({"size": 1}))))[0]


async def test_without_the_subresource_status_is_an_ordinary_field(kube, widgets):
    await widgets.define()
    assert (await kube.create(widgets() | {"status": {"a": 1}}))["status"] == {"a": 1}
    assert (await widgets.patch({"status": {"a": True}}))["metadata"]["generation"] == 2
    with pytest.raises(NotFound):
        await kube.get(widgets.name, "a", subresource="status")


async def test_apply_follows_list_types(kube, widgets):
    port = fields(name=TEXT, number=WHOLE) | {"required": ["name"]}
    await widgets.define(version(fields(ports=items(port, "map", "name"), tags=items(TEXT, "set"), args=items(TEXT))))
    await widgets.apply(widgets({"ports": [{"name": "a", "number": 1}], "tags": ["a"], "args": ["a"]}), "one")
    await widgets.apply(widgets({"ports": [{"name": "b"}], "tags": ["b"]}), "two")
    with pytest.raises(Conflict, match=r'conflict with "one": \.spec\.args'):
        await widgets.apply(widgets({"args": ["b"]}), "three")
    left = await widgets.apply(widgets({"args": ["a"]}), "one")
    assert left["spec"] == {"ports": [{"name": "b"}], "tags": ["b"], "args": ["a"]}
    assert {each["manager"]: each["fieldsV1"]["f:spec"] for each in left["metadata"]["managedFields"]} == {
        "one": {"f:args": {}},
        "two": {"f:ports": {'k:{"name":"b"}': {".": {}, "f:name": {}}}, "f:tags": {'v:"b"': {}}},
    }


async def test_columns_and_selectable_fields(kube, widgets):
    columns = [
        {"name": "Size", "type": "integer", "jsonPath": ".spec.size"},
        {"name": "Ready", "type": "string", "jsonPath": '.status.conditions[?(@.type=="Ready")].status', "priority": 1},
        {"name": "Team", "type": "string", "jsonPath": ".metadata.labels.team"},
    ]
    selectable = [{"jsonPath": ".spec.size"}]
    await widgets.define(version(fields(size=WHOLE), additionalPrinterColumns=columns, selectableFields=selectable))
    await kube.create(widgets({"size": 2}) | {"status": {"conditions": [{"type": "Ready", "status": "True"}]}})
    await kube.create(widgets(name="b", labels={"team": "x"}))
    table = await kube.send("list", widgets.name, view="table")
    assert [(each["name"], each["priority"]) for each in table["columnDefinitions"]] == [
        ("Name", 0),
        ("Size", 0),
        ("Ready", 1),
        ("Team", 0),
    ]
    assert [row["cells"] for row in table["rows"]] == [["a", 2, "True", None], ["b", None, None, "x"]]
    for selector, name in (("spec.size=2", "a"), ("spec.size=", "b")):
        assert [each["metadata"]["name"] for each in await kube.list(widgets.name, field_selector=selector)] == [name]
    with pytest.raises(BadRequest, match=r"field label not supported: spec\.other"):
        await kube.list(widgets.name, field_selector="spec.other=1")


async def test_versions_without_a_webhook(kube, widgets):
    await widgets.define(version(fields(a=WHOLE)), version(fields(a=WHOLE, b=WHOLE), "v1beta1", deprecated=True))
    old = widgets({"a": 1, "b": 2}, version="v1beta1")
    response = await kube.client.send(kube.request("create", widgets.within("v1beta1"), body=old))
    assert response.warnings == (f"{widgets.group}/v1beta1 Widget is deprecated; use {widgets.group}/v1 Widget",)
    assert (response.json()["apiVersion"], response.json()["spec"]) == (old["apiVersion"], {"a": 1})
    [listed] = await kube.list(widgets.within("v1"))
    assert listed["apiVersion"] == f"{widgets.group}/v1"
    with pytest.raises(Conflict, match=f"using {widgets.group}/v1beta1"):
        await widgets.apply(widgets({"a": 2}), "other")


async def test_a_watch_sees_objects_come_and_go_and_its_table_has_a_bookmark(kube, widgets):
    await widgets.define()
    await kube.create(widgets())
    streaming = {"send_initial_events": True, "resource_version_match": "NotOlderThan", "allow_watch_bookmarks": True}
    watch, seen = kube.request("watch", widgets.name, view="table", **streaming), {}
    async with asyncio.timeout(PATIENCE), aclosing(kube.client.transport.watch(watch)) as batches:

        async def until_seen(change, name):
            while (change, name) not in seen:
                for kind, data in await anext(batches):
                    seen[kind, parse(data)["rows"][0]["cells"][0]] = None

        await until_seen("BOOKMARK", "")
        await kube.create(widgets(name="b"))
        await kube.delete(widgets.name, "a")
        await until_seen("DELETED", "a")

    assert list(seen) == [("ADDED", "a"), ("BOOKMARK", ""), ("ADDED", "b"), ("DELETED", "a")]


async def test_deleting_a_definition_deletes_its_objects_and_ends_their_watches(kube, widgets):
    await widgets.define()
    await kube.create(widgets(finalizers=["example.com/hold"]))
    made = await kube.create(widgets(name="b"))
    watch = kube.request("watch", widgets.name, resource_version=made["metadata"]["resourceVersion"])
    async with asyncio.timeout(PATIENCE), aclosing(kube.client.transport.watch(watch)) as batches:
        await anext(batches)
        going = await kube.delete("crd", widgets.name)
        assert going["metadata"]["finalizers"] == ["customresourcecleanup.apiextensions.k8s.io"]
        assert condition(going, "Terminating")["reason"] == "InstanceDeletionPending"
        await kube.until_gone(widgets.name, "b")
        await kube.until(widgets.name, "a", lambda obj: obj["metadata"]["deletionTimestamp"])
        with pytest.raises(Forbidden, match="create not allowed while custom resource definition is terminating"):
            await kube.create(widgets(name="c"))
        await widgets.patch({"metadata": {"finalizers": None}})
        events = [(kind, parse(data)["metadata"]["name"]) async for batch in batches for kind, data in batch]
    assert sorted(events) == [("DELETED", "a"), ("DELETED", "b"), ("MODIFIED", "a")]
    await kube.until_gone("crd", widgets.name)


async def test_conversion_by_webhook(kube, widgets, tmp_path):
    async with conversion_webhook(tmp_path) as converter:
        await widgets.define(*VERSIONS, conversion=converter.conversion)
        v1, v2 = widgets.within("v1"), widgets.within("v2")
        assert (await widgets.apply(widgets({"length": 1}, version="v2"), "new"))["spec"] == {"length": 1}
        assert (await kube.get(v1, "a"))["spec"] == {"size": 1}
        with pytest.raises(Conflict, match=r'conflict with "new": \.spec\.length'):
            await widgets.apply(widgets({"size": 2}), "old")
        await widgets.patch({"spec": {"size": 3}})
        await kube.until(v2, "a", lambda obj: obj["spec"] == {"length": 3})
        assert len(await kube.list(v2, field_selector="spec.length=3")) == 1

        converter.tamper = lambda response: response.update(result={"status": "Failure", "message": "no way"})
        with pytest.raises(ApiError, match=f"conversion webhook for {widgets.group}/v2, Kind=Widget failed: no way"):
            await kube.create(widgets(name="b", version="v2"))
        converter.tamper = lambda response: None
        await kube.delete("crd", widgets.name)
        await kube.until_gone("crd", widgets.name)
