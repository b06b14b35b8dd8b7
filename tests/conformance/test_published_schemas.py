"""What discovery, OpenAPI and kubectl make of custom resources, and strict validation of them."""

import json
import subprocess

import pytest

from tests.conformance.test_custom_resources import Widgets, eventually
from tests.support.custom import OPEN, TEXT, definition, fields, version
from tests.support.rawhttp import APPLY
from tests.support.sets import kubectl

AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
NAMED = fields(name=TEXT | {"description": "What it is called."})


@pytest.fixture
def widgets(kube):
    return Widgets(kube)


async def test_aggregated_discovery_has_built_in_and_custom_resources(widgets, http):
    await widgets.define()

    async def check():
        groups = [
            each for root in ("/api", "/apis") for each in (await http.get(root, accept=AGGREGATED)).json["items"]
        ]
        found = {
            (group["metadata"].get("name", ""), each["version"], resource["resource"])
            for group in groups
            for each in group["versions"]
            for resource in each.get("resources", ())
        }
        assert {("", "v1", "pods"), ("apps", "v1", "deployments"), (widgets.group, "v1", "widgets")} <= found

    await eventually(check)


async def test_swagger_follows_groups_kinds_and_versions(kube, widgets, http):
    async def published(*wanted):
        names = (await http.get("/openapi/v2")).json["definitions"]
        assert {each.partition(f"{kube.namespace}.")[2] for each in names if kube.namespace in each} == set(wanted)

    await kube.create(definition(version(NAMED), group=widgets.group, kind="Gadget"))
    await kube.create(definition(version(NAMED), group=f"other.{widgets.group}", kind="Gadget"))
    await widgets.define(version(NAMED), version(NAMED, "v2"), version(NAMED, "v3"))
    kept = [f"{each}{suffix}" for each in ("v1.Gadget", "other.v1.Gadget", "v1.Widget") for suffix in ("", "List")]
    await eventually(lambda: published(*kept, "v2.Widget", "v2.WidgetList", "v3.Widget", "v3.WidgetList"))

    await widgets.redefine(version(NAMED), version(NAMED, "v2", served=False), version(NAMED, "v4"))

    await eventually(lambda: published(*kept, "v4.Widget", "v4.WidgetList"))


@pytest.mark.parametrize(
    ("schema", "takes_any"),
    [(OPEN, True), (fields(spec=OPEN), True), (fields(spec=NAMED), False)],
    ids=["open at the root", "open further in", "closed"],
)
async def test_kubectl_validates_and_explains_by_the_schema(kube, widgets, tmp_path, schema, takes_any):
    await widgets.define(version() | {"schema": {"openAPIV3Schema": schema}})
    (file := tmp_path / "widget.json").write_text(json.dumps(widgets({"odd": 1})))

    async def explained():
        try:
            return await kubectl(kube, "explain", "widgets", f"--api-version={widgets.group}/v1")
        except subprocess.CalledProcessError as error:
            raise AssertionError from error

    text = await eventually(explained)
    assert "KIND:       Widget" in text
    if takes_any:
        assert json.loads(await kubectl(kube, "apply", "-f", file, "-o", "json"))["spec"] == {"odd": 1}
    else:
        assert "What it is called." in await kubectl(
            kube, "explain", "widgets.spec.name", f"--api-version={widgets.group}/v1"
        )
        with pytest.raises(subprocess.CalledProcessError):
            await kubectl(kube, "create", "-f", file)


@pytest.mark.parametrize(
    ("schema", "text", "words"),
    [
        (OPEN, "metadata: {name: a}\nspec: {odd: 1}", ""),
        (NAMED, "metadata: {name: a}\nspec: {name: a}", ""),
        (NAMED, "metadata: {name: a}\nspec: {odd: 1}", ".spec.odd: field not declared in schema"),
        (NAMED, "metadata: {name: a, odd: 1}", ".metadata.odd: field not declared in schema"),
        (NAMED, "metadata: {name: a}\nspec:\n  name: a\n  name: b", 'key "name" already set in map'),
    ],
)
async def test_a_strict_apply(kube, widgets, http, schema, text, words):
    await widgets.define(version(schema))
    path = f"/apis/{widgets.group}/v1/namespaces/{kube.namespace}/widgets/a?fieldManager=a&fieldValidation=Strict"

    answer = await http(
        "PATCH", path, f"apiVersion: {widgets.group}/v1\nkind: Widget\n{text}".encode(), content_type=APPLY
    )

    assert (answer.code == 201, words in answer.json.get("message", "")) == (not words, True), answer.json


async def test_a_strict_create_names_every_unknown_and_repeated_field(http, maps):
    body = b'{"metadata": {"name": "a", "odd": 1}, "odd": 1, "data": {}, "data": {}}'

    message = (await http("POST", f"{maps}?fieldValidation=Strict", body)).json["message"]

    assert message.endswith('unknown field "metadata.odd", unknown field "odd", duplicate field "data"')
