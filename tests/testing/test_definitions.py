"""Custom kinds and webhooks on the fixture."""

from pathlib import Path

import pytest

from minikube_py.actions.manifests.documents import BadManifests
from minikube_py.testing import Cluster, ClusterTimeout, sources

EXAMPLE = Path(__file__).parents[2] / "examples/operator"
CRD, BLOG = EXAMPLE / "crd.yaml", EXAMPLE / "blog.yaml"
MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}


def test_a_definition_and_its_objects_are_applied_in_one_go(mkp):
    mkp.apply([BLOG, CRD])
    assert mkp.get("website/blog")["spec"]["replicas"] == 2


def test_definitions_are_read_once_until_they_change_and_each_cluster_has_its_own(tmp_path, monkeypatch):
    (tmp_path / "crd.yaml").write_text(CRD.read_text())
    readings, read = [], sources.read_source
    monkeypatch.setattr(sources, "read_source", lambda path, **how: readings.append(path) or read(path, **how))
    for _ in range(2):
        with Cluster(crds=[tmp_path, MAP]) as cluster:
            assert cluster.list("websites") == [] and cluster.get("configmap/settings")
            cluster.apply(BLOG)
            cluster.delete("crd/websites.examples.mkp.local")
            cluster.settle()
            assert cluster.list("crds") == []
    assert readings.count(str(tmp_path)) == 1

    (tmp_path / "crd.yaml").write_text(CRD.read_text().replace("minimum: 0", "maximum: 1"))
    with Cluster(crds=[tmp_path, MAP]) as cluster, pytest.raises(BadManifests, match=r"spec\.replicas"):
        cluster.apply(BLOG)


@pytest.mark.parametrize(
    ("crds", "complaint"), [("missing.yaml", "missing.yaml"), (CRD.read_text().replace("Namespaced", "Wide"), "scope")]
)
def test_bad_definitions_are_refused(crds, complaint):
    with pytest.raises(BadManifests, match=complaint), Cluster(crds=crds):
        pass


@pytest.mark.mkp(crds=CRD)
def test_a_condition_about_an_older_spec_does_not_end_a_wait(mkp):
    mkp.apply(BLOG)
    ready = {"type": "Ready", "status": "True", "observedGeneration": 1}
    mkp.patch("website", "blog", {"status": {"conditions": [ready]}}, subresource="status")
    assert mkp.wait_for("website/blog", "Ready")
    mkp.patch("website", "blog", {"spec": {"replicas": 3}})
    with pytest.raises(ClusterTimeout):
        mkp.wait_for("website/blog", "Ready", timeout=0)


GUARD = """
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
  - name: guard.example.com
    clientConfig: {service: {namespace: shop, name: policy}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
    sideEffects: None
    admissionReviewVersions: [v1]
"""


def test_a_webhook_behind_a_service_fails_unless_it_is_skipped():
    with Cluster() as cluster, pytest.raises(BadManifests, match="simulated"):
        cluster.apply(GUARD)
        cluster.apply(MAP)
    with Cluster(skip_simulated_webhooks=True) as cluster:
        cluster.apply(GUARD)
        assert cluster.apply(MAP)


def test_a_service_is_mapped_only_to_this_machine():
    with pytest.raises(ValueError, match="loopback"), Cluster(webhook_services={"shop/policy": "nowhere"}):
        pass
