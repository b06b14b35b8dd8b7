"""`apply --prune` deletes nothing that would take with it something that was not chosen."""

import json

import pytest


def manifest(kind, name, api_version="v1", metadata=None, **rest):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name} | (metadata or {})} | rest


@pytest.fixture
def apply(mkp):
    """Applies objects with the label that prunes select, or with `chosen=False` without it."""

    def run(*objects, options=(), chosen=True):
        labels = {"labels": {"set": mkp.namespace}} if chosen else {}
        text = "\n".join(json.dumps(each | {"metadata": each["metadata"] | labels}) for each in objects)
        result = mkp.run("apply", "-f", "-", *options, input=text)
        assert result.exit_code == 0, result.output
        return result

    return run


@pytest.fixture
def prune(mkp, apply):
    """Gives what was pruned, and the warnings."""

    def run(*kept, options=()):
        result = apply(manifest("ConfigMap", "kept"), *kept, options=["--prune", f"-lset={mkp.namespace}", *options])
        return {line.split()[0] for line in result.stdout.splitlines() if " pruned" in line}, result.stderr

    return run


def owned_by(*owners, **more):
    references = [
        {"apiVersion": each["apiVersion"], "kind": each["kind"], **more}
        | {field: each["metadata"][field] for field in ("name", "uid")}
        for each in owners
    ]
    return {"ownerReferences": references}


def test_a_definition_goes_only_with_the_last_of_its_objects(mkp, apply, prune):
    group = f"{mkp.namespace}.example.com"
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": "Cart", "plural": "carts"}, "versions": [version]}
    apply(manifest("CustomResourceDefinition", f"carts.{group}", "apiextensions.k8s.io/v1", spec=spec))
    cart = manifest("Cart", "ours", f"{group}/v1")
    assert prune(cart, options=["--dry-run"])[0] == prune(cart)[0] == set()

    mkp.send("create", f"{group}/v1", "carts", manifest("Cart", "theirs", f"{group}/v1"), namespace="default")
    pruned, warnings = prune()
    assert pruned == {f"cart.{group}/ours"} and "/theirs in the namespace default with it" in warnings

    mkp.send("delete", f"{group}/v1", "carts", name="theirs", namespace="default")
    apply(cart)
    assert prune()[0] == {f"cart.{group}/ours", f"customresourcedefinition.apiextensions.k8s.io/carts.{group}"}


def web():
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "nginx"}]}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    service = {"selector": {"a": "b"}, "ports": [{"port": 80}]}
    return manifest("Deployment", "web", "apps/v1", spec=spec), manifest("Service", "web", spec=service)


def test_a_namespace_goes_only_if_all_that_it_holds_was_chosen(mkp, apply, prune):
    name = f"{mkp.namespace}-shop"
    apply(manifest("Namespace", name))
    labelled = [each | {"metadata": {"name": "web", "labels": {"set": mkp.namespace}}} for each in web()]
    mkp("apply", "-n", name, "-f", "-", "--wait", input="\n".join(map(json.dumps, labelled)))
    mkp.send("create", "v1", "secrets", manifest("Secret", "theirs"), namespace=name)
    pruned, warnings = prune()
    assert not pruned and f"namespace/{name} is not pruned, since it would take secret/theirs" in warnings
    mkp.send("delete", "v1", "secrets", name="theirs", namespace=name)
    assert prune() == ({f"namespace/{name}"}, "")


def test_an_owner_takes_its_own_pods_and_nothing_that_was_attached(mkp, apply, prune):
    apply(*web(), options=["--wait"])
    owner = mkp.json("deploy/web")
    mkp.send("create", "v1", "secrets", manifest("Secret", "attached", metadata=owned_by(owner, controller=True)))
    assert prune()[0] == {"service/web"}
    mkp("delete", "secret/attached")
    apply(manifest("Secret", "shared", metadata=owned_by(owner, mkp.json("cm/kept"))), chosen=False)
    assert prune() == ({"deployment.apps/web"}, "")


def test_an_object_that_is_spared_spares_its_owner(mkp, apply, prune):
    apply(manifest("ConfigMap", "first"))
    apply(manifest("ConfigMap", "second", metadata=owned_by(mkp.json("cm/first"))))
    third = manifest("ConfigMap", "third", metadata=owned_by(mkp.json("cm/second"), controller=True))
    assert prune(third)[0] == set()
    assert prune()[0] == {"configmap/first", "configmap/second", "configmap/third"}


def test_an_account_spares_a_token_that_was_not_chosen(apply, prune):
    apply(manifest("ServiceAccount", "robot"))
    of_robot = {"annotations": {"kubernetes.io/service-account.name": "robot"}}
    apply(manifest("Secret", "token", metadata=of_robot, type="kubernetes.io/service-account-token"), chosen=False)
    assert prune()[0] == set()


def test_a_claim_and_a_volume_that_somebody_made_go_together_or_not_at_all(mkp, apply, prune):
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": mkp.namespace}
    size = {"storage": "1Gi"}
    claim = manifest("PersistentVolumeClaim", "data", spec=common | {"resources": {"requests": size}})
    disk = {"capacity": size, "hostPath": {"path": "/tmp/data"}, "persistentVolumeReclaimPolicy": "Delete"}
    volume = manifest("PersistentVolume", mkp.namespace, spec=common | disk)
    apply(claim, volume)
    mkp("wait", "pvc/data", "--for=jsonpath={.status.phase}=Bound")
    assert prune(claim)[0] == prune(volume)[0] == set()
    assert prune()[0] == {"persistentvolumeclaim/data", f"persistentvolume/{mkp.namespace}"}


def test_a_claim_takes_the_volume_that_was_provisioned_for_it(mkp, apply, prune):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    containers, volumes = [{"name": "c", "image": "a"}], [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]
    pod = manifest("Pod", "user", spec={"containers": containers, "volumes": volumes})
    apply(manifest("PersistentVolumeClaim", "data", spec=spec), pod, options=["--wait"])
    assert prune() == ({"persistentvolumeclaim/data", "pod/user"}, "")
