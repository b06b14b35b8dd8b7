"""`mkp.least_privilege`: the role allows all that the operator did, and no verb of it can be dropped."""

import asyncio
from copy import deepcopy
from pathlib import Path
from runpy import run_path

import pytest
from msgspec.structs import replace

from minikube_py.api import ApiError, Forbidden, from_dict
from minikube_py.api.messages import Request
from minikube_py.api.types.core_v1 import ConfigMap, Namespace, Secret
from minikube_py.api.types.rbac_v1 import ClusterRole, Role, RoleBinding
from minikube_py.client import connect, kubeconfig
from minikube_py.testing import Cluster

EXAMPLE = Path(__file__).parents[2] / "examples/operator"
READS_PODS = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]


def binding(kind, name):
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name}
    return from_dict(RoleBinding, {"metadata": {"name": name, "namespace": "default"}, "roleRef": role})


async def plain(client):
    await client.apply(ConfigMap, {"metadata": {"name": "made", "namespace": "default"}})
    await client.find(Secret, "missing", "default")
    await client.update_status(await client.get(Namespace, "default"))
    for path in ("/metrics", "/version", "/apis"):
        await client.send(Request(verb="get", path=path))


async def grants(client):
    await client.create(from_dict(Role, {"metadata": {"name": "own", "namespace": "default"}, "rules": READS_PODS}))
    await client.create(binding("Role", "own"))
    await client.create(binding("ClusterRole", "view"))


async def grants_a_wildcard(client):
    rules = [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["*"]}]
    await client.create(from_dict(ClusterRole, {"metadata": {"generateName": "wide-"}, "rules": rules}))
    await client.list(Secret)


def run(work, role=()):
    """Does the work as an operator, and gives the role that it needed and whether it was refused."""

    def install(manager):
        manager.on_start(lambda: work(manager.client("worker")))

    with Cluster(nodes=0, controllers="") as cluster:
        try:
            cluster.start_operator(install, role=role)
        except* Forbidden:
            role = None
        return cluster.least_privilege() if role is not None else None


def permissions(role):
    return {
        (*rule.get("resources", ()), *rule.get("nonResourceURLs", ()), *rule.get("resourceNames", ())): rule["verbs"]
        for rule in role["rules"]
    }


def each_with_a_verb_less(role):
    for index, rule in enumerate(role["rules"]):
        for verb in rule["verbs"]:
            rules = deepcopy(role["rules"])
            rules[index]["verbs"].remove(verb)
            yield role | {"rules": [each for each in rules if each["verbs"]]}


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        (
            plain,
            {
                ("configmaps",): ["create", "patch"],
                ("namespaces",): ["get"],
                ("namespaces/status",): ["update"],
                ("secrets",): ["get"],
                ("/metrics",): ["get"],
            },
        ),
        (
            grants,
            {
                ("pods",): ["get"],
                ("clusterroles", "view"): ["bind"],
                ("rolebindings",): ["create"],
                ("roles",): ["create"],
            },
        ),
        (grants_a_wildcard, {("secrets",): ["*"], ("clusterroles",): ["create"]}),
    ],
)
def test_the_role_is_enough_and_no_verb_can_be_dropped(work, expected):
    role = run(work)

    assert permissions(role) == expected
    assert run(work, role) == role
    for smaller in each_with_a_verb_less(role):
        assert run(work, smaller) is None


def test_the_example_operator_does_its_work_under_its_role():
    install = run_path(str(EXAMPLE / "website.py"))["install"]

    def life_of_a_site(role=()):
        with Cluster(crds=EXAMPLE / "crd.yaml") as cluster:
            cluster.start_operator(install, role=role)
            cluster.apply(EXAMPLE / "blog.yaml")
            cluster.wait_for("website/blog", "Ready")
            cluster.delete("website/blog")
            cluster.wait_for("website/blog", "deleted")
            assert 403 not in [each.code for each in cluster.requests]
            return cluster.least_privilege()

    role = life_of_a_site()

    assert permissions(role)["websites/status",] == ["patch"]
    assert life_of_a_site(role) == role


def test_each_operator_has_its_own_and_an_informer_lists_and_watches(mkp):
    mkp.start_operator(lambda manager: manager.informer(ConfigMap))
    mkp.start_operator(lambda manager: manager.informer(Secret), name="keeper")
    mkp.requests.clear()

    assert permissions(mkp.least_privilege(operator="keeper")) == {("secrets",): ["list", "watch"]}
    assert permissions(mkp.least_privilege()) == {("configmaps",): ["list", "watch"], ("secrets",): ["list", "watch"]}
    with pytest.raises(ValueError, match='no operator is named "other"'):
        mkp.least_privilege(operator="other")


def test_without_an_operator_it_is_for_the_code_under_test_but_not_for_whom_that_impersonates(mkp):
    async def work():
        async with connect(mkp.kubeconfig) as client:
            await client.list(Secret)
        async with connect(replace(kubeconfig.load(mkp.kubeconfig), as_user="ada")) as client:
            with pytest.raises(ApiError):
                await client.list(ConfigMap)

    asyncio.run(work())

    assert permissions(mkp.least_privilege()) == {("secrets",): ["list"], ("users", "ada"): ["impersonate"]}
