"""Objects share no dict, so a change to one's labels cannot reach another."""

import pytest
from msgspec import Struct
from msgspec.structs import astuple

from minikube_py.api import from_dict
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import ConfigMap, Container, Pod
from minikube_py.runtime.sharing import Compactor

SELECTOR = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "zone"}
RUNNING = {
    "metadata": {"generateName": "web-", "labels": {"app": "web"}, "annotations": {"a": "1"}},
    "spec": {
        "containers": [{"name": "web", "env": [{"name": "A"}], "resources": {"limits": {"cpu": "1"}}}],
        "initContainers": [{"name": "first"}],
        "volumes": [{"name": "a", "csi": {"driver": "d", "volumeAttributes": {"a": "1"}}}, {"name": "b"}],
        "affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [SELECTOR]}},
        "topologySpreadConstraints": [SELECTOR],
    },
    "status": {"phase": "Running"},
}


def dicts_in(value):
    if isinstance(value, dict):
        yield value
    elif isinstance(value, Struct | tuple):
        for each in astuple(value) if isinstance(value, Struct) else value:
            yield from dicts_in(each)


def test_cached_pods_of_one_template_share_only_what_cannot_change():
    sharing, pods = Compactor(), []
    for _ in range(4):
        sharing.compact(pod := from_dict(Pod, RUNNING))
        assert pod == from_dict(Pod, RUNNING)
        assert not any("spoilt" in each for each in dicts_in(pod))
        for each in dicts_in(pod):
            each["spoilt"] = "yes"
        pods.append(pod)
    assert len({id(each.spec.containers[0].env) for each in pods}) == 1
    assert len({id(each.spec.volumes[1]) for each in pods}) == 1


@pytest.mark.parametrize("kind", [ConfigMap, Container, Pod, Deployment])
def test_new_objects_share_no_dict_through_their_defaults(kind):
    one, other = kind(), kind()
    assert not set(map(id, dicts_in(one))) & set(map(id, dicts_in(other)))
