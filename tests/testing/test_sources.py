"""The forms of manifest that the fixture's `apply` takes, and its warnings."""

from pathlib import Path

import kubernetes.client
import kubernetes_asyncio.client
import pytest

from minikube_py.actions.manifests.documents import BadManifests
from minikube_py.testing import Cluster, ManifestWarning
from tests.support.programs import program

pytestmark = pytest.mark.mkp(nodes=1)

SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n"


@pytest.mark.parametrize("models", [kubernetes.client, kubernetes_asyncio.client])
async def test_a_model_needs_no_api_version_or_kind(mkp, models):
    probe = models.V1Probe(_exec=models.V1ExecAction(command=["true"]))
    spec = models.V1PodSpec(containers=[models.V1Container(name="a", image="a", readiness_probe=probe)])
    named = models.V1ObjectMeta(name="web")

    class OurAccount(models.V1ServiceAccount):
        pass

    applied = mkp.apply(
        [
            models.V1Pod(metadata=named, spec=spec),
            OurAccount(metadata=named),
            models.CoreV1Event(metadata=named, involved_object=models.V1ObjectReference(), last_timestamp=mkp.now),
            models.V1RoleList(items=[models.V1Role(metadata=named)]),
            {"apiVersion": "v1", "kind": "Secret", "metadata": named},
        ]
    )

    assert [each["kind"] for each in applied] == ["Pod", "ServiceAccount", "Event", "Role", "Secret"]
    assert applied[0]["spec"]["containers"][0]["readinessProbe"]["exec"] == {"command": ["true"]}
    with pytest.raises(BadManifests, match="neither apiVersion nor kind"):
        mkp.apply(spec)


def test_a_model_that_the_client_read_can_be_changed_and_applied(mkp):
    mkp.apply(SETTINGS)
    with kubernetes.config.new_client_from_config() as api:
        [read] = (
            kubernetes.client.CoreV1Api(api)
            .list_namespaced_config_map("default", field_selector="metadata.name=settings")
            .items
        )
    read.data = {"a": "b"}

    assert mkp.apply(read)[0]["data"] == {"a": "b"}


def test_each_object_with_a_generate_name_is_created(mkp):
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "new"}}
    unnamed = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "run-"}}

    applied = mkp.apply([unnamed, unnamed, namespace], namespace="new")[:2] + mkp.apply(unnamed, namespace="new")

    names = {each["metadata"]["name"] for each in applied}
    assert len(names) == 3 and all(name.startswith("run-") for name in names)
    with pytest.raises(BadManifests, match="generateName"):
        mkp.apply([unnamed, unnamed | {"metadata": {"generateName": "Run_"}}], namespace="new")
    assert {each["metadata"]["name"] for each in mkp.list("cm", namespace="new")} - {"kube-root-ca.crt"} == names


def test_a_kustomization_is_built(mkp, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(program("kubectl")).parent))
    (tmp_path / "bases").mkdir()
    (tmp_path / "bases/crd.yaml").write_text(Path("examples/operator/crd.yaml").read_text())
    (tmp_path / "kustomizeconfig.yaml").write_text("nameReference: []")
    (tmp_path / "kustomization.yaml").write_text("resources: [bases/crd.yaml]\nlabels: [{pairs: {built: it}}]")

    for source in (tmp_path, tmp_path / "kustomization.yaml"):
        assert [each["metadata"]["labels"] for each in mkp.apply(source)] == [{"built": "it"}]
    with Cluster(nodes=0, crds=tmp_path) as cluster:
        assert len(cluster.list("crds", selector="built=it")) == 1


def test_warnings_about_the_text_and_from_the_server_point_at_the_test(mkp):
    endpoints = {"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "old"}}

    with pytest.warns(ManifestWarning) as caught:
        mkp.apply([SETTINGS + "data: {a: “1”}", endpoints])

    quotes, deprecated = (str(each.message) for each in caught)
    assert quotes.startswith("<text>:4: ") and "Endpoints/old: v1 Endpoints is deprecated" in deprecated
    assert {each.filename for each in caught} == {__file__}
