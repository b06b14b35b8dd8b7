import pytest

from minikube_py.actions.targets import parse_targets
from minikube_py.api import Resource
from minikube_py.client.discovery import Discovery, UnknownResource


@pytest.fixture
async def discovery(client):
    return await Discovery.load(client)


def widgets(version):
    names = {"name": "widgets", "singularName": "gizmo", "shortNames": ["wd", "pod"], "categories": ["all"]}
    row = {"kind": "Widget", "namespaced": False, "verbs": ["get", "list"]} | names
    return {"groupVersion": f"shop.example.com/{version}", "resources": [row, row | {"name": "widgets/scale"}]}


@pytest.mark.parametrize(
    "name", ["deploy", "deployment", "deployments", "Deployment", "deploy.apps", "deployments.v1.apps"]
)
def test_a_resource_answers_to_each_of_its_names(discovery, name):
    assert discovery.resolve(name).full_name == "deployments.apps"


@pytest.mark.parametrize("name", ["", "pods.apps", "deployments.v2.apps", "deployments.ap", "scale"])
def test_other_names_are_refused(discovery, name):
    with pytest.raises(UnknownResource):
        discovery.resolve(name)


def test_a_typo_gets_a_suggestion(discovery):
    with pytest.raises(UnknownResource, match='did you mean "deployments"'):
        discovery.resolve("deploymnets")


def test_a_custom_kind_is_found_in_its_preferred_version():
    pods = {"groupVersion": "v1", "resources": [{"name": "pods", "kind": "Pod", "namespaced": True, "verbs": []}]}
    discovery = Discovery([widgets("v2"), widgets("v1"), pods])
    preferred = Resource("shop.example.com/v2", "Widget", "widgets", False, ("wd", "pod"), ("all",))

    assert discovery.resolve("gizmo") == discovery.resolve("wd.shop") == preferred
    assert discovery.resolve("widgets.v1.shop.example.com").version == "v1"
    assert discovery.resolve("pod").kind == "Pod"
    assert discovery.expand("all,wd") == discovery.preferred("list") == [preferred]
    assert discovery.has_subresource(preferred, "scale")
    assert discovery.find_kind("shop.example.com/v0", "Widget") is None
    assert discovery.find_kind("shop.example.com/v0", "Widget", any_version=True) == preferred


def test_both_forms_of_arguments_name_the_same_objects(discovery):
    targets = parse_targets(discovery, ["deploy,ns", "a", "b"], "shop")

    assert targets == parse_targets(discovery, ["deploy/a", "deploy/b", "ns/a", "ns/b", "ns/b"], "shop")
    assert [(str(each), each.namespace) for each in targets[1:3]] == [
        ("deployment.apps/b", "shop"),
        ("namespace/a", ""),
    ]


@pytest.mark.parametrize(
    ("words", "namespace", "selector", "complaint"),
    [
        ([], "a", "", "name a type"),
        (["pods", "pod/a"], "a", "", "has its own type"),
        (["pod/a", "b"], "a", "", "not TYPE/NAME"),
        (["pod/"], "a", "", "not TYPE/NAME"),
        (["pod/a/b"], "a", "", "not TYPE/NAME"),
        (["pods", ""], "a", "", "may not be empty"),
        (["pod/a"], "a", "app=web", "selector"),
        (["pod/a"], "", "", "across all namespaces"),
    ],
)
def test_arguments_that_make_no_sense_are_refused(discovery, words, namespace, selector, complaint):
    with pytest.raises(ValueError, match=complaint):
        parse_targets(discovery, words, namespace, selector)
