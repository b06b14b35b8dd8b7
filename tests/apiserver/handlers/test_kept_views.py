"""Lists by selector come from indexes, and Tables from kept cells. They must be what reading every object gives."""

from random import Random

from minikube_py.api.meta.selectors import Selector
from minikube_py.api.types.core_v1 import Pod, Secret
from minikube_py.apiserver.registry.selection import Selection
from tests.support.custom import TEXT, Calls, define, fields, version, widget, widgets

POD_SPEC = {"containers": [{"name": "a", "image": "a"}]}


def calls_of(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments) or original(*arguments))
    return calls


async def test_the_pages_of_a_list_by_selectors_are_those_of_a_scan(client):
    random, secrets, model = Random(1), Calls(client, Secret.RESOURCE), {}
    for _ in range(300):
        if model.pop(name := f"s{random.randrange(30):02}", None):
            await secrets("delete", name)
        labels = {key: random.choice("wxyz") for key in random.sample("abc", random.randrange(4))}
        await secrets.create({"metadata": {"name": name, "labels": labels}, "type": (kind := random.choice("pqr"))})
        model[name] = labels, {"type": kind}

        by_labels = ",".join(
            random.sample(["a=x", "a in (x,y)", "b", "!b", "c!=x", "c notin (w,x,y)"], random.randrange(3))
        )
        by_fields, limit = random.choice(["", "type=p", "type!=p"]), random.choice([1, 2, 5])
        tests = Selector.parse(by_labels), Selector.parse_fields(by_fields)
        wanted = [name for name in sorted(model) if all(map(Selector.matches, tests, model[name]))]
        options, token = {"label_selector": by_labels, "field_selector": by_fields, "limit": limit}, ""
        while token is not None:
            page = await secrets("list", continue_token=token, **options)
            names, token = [each["metadata"]["name"] for each in page["items"]], page["metadata"].get("continue")
            assert names == wanted[:limit]
            assert bool(token) == (len(names) == limit and names[-1] != max(model))
            del wanted[:limit]


async def test_a_list_by_field_looks_only_at_the_objects_with_that_value(client, monkeypatch):
    pods = Calls(client, Pod.RESOURCE)
    for index in range(20):
        await pods.create({"metadata": {"name": f"p{index}"}, "spec": POD_SPEC | {"nodeName": f"n{index % 10}"}})
    looked_at = calls_of(monkeypatch, Selection, "matches")
    assert len((await pods("list", field_selector="spec.nodeName=n3"))["items"]) == len(looked_at) == 2


async def test_a_table_decodes_only_what_has_changed_and_its_ages_go_on(server, client, clock, monkeypatch):
    pods = Calls(client, Pod.RESOURCE)
    for name in "abc":
        await pods.create({"metadata": {"name": name}, "spec": POD_SPEC})
    await pods("list", view="table")
    await pods.merge("b", {"status": {"phase": "Failed"}}, subresource="status")
    clock.jump_to(clock.now() + 100)

    loaded = calls_of(monkeypatch, type(server.catalog.serving(Pod.RESOURCE)), "load")
    rows = [each["cells"][:5] for each in (await pods("list", view="table"))["rows"]]
    assert rows == [[name, "0/1", "Failed" if name == "b" else "Pending", "0", "100s"] for name in "abc"]
    assert len(loaded) == 1


async def test_each_version_and_each_definition_has_its_own_cells(client):
    def showing(field, name):
        column = {"name": "It", "type": "string", "jsonPath": f".spec.{field}"}
        return version(fields(a=TEXT, b=TEXT), name, additionalPrinterColumns=[column])

    async def cells():
        return [(await widgets(client, each)("list", view="table"))["rows"][0]["cells"][1] for each in ("v1", "v2")]

    await (await define(client, showing("a", "v1"), showing("b", "v2"))).create(widget({"a": "A", "b": "B"}))
    assert await cells() == ["A", "B"]
    assert (await widgets(client, "v2")("get", "a"))["apiVersion"] == "example.com/v2"
    await define(client, showing("b", "v1"), showing("a", "v2"))
    assert await cells() == ["B", "A"]
