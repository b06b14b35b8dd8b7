"""The rules in examples/charts, with small charts that have the shape of the real ones."""

from pathlib import Path

import pytest
import yaml

RULES = Path(__file__).parents[2] / "examples/charts"
CERTIFICATE = "{{ .Release.Name }}-admission"
CERTGEN = {"args": ["create", "--namespace=$(POD_NAMESPACE)", f"--secret-name={CERTIFICATE}"]}
# The hook's component and command, and the Secret and key that the chart's pod needs.
SHAPES = {
    "ingress-nginx": ("admission-webhook", CERTGEN, CERTIFICATE, "cert"),
    "kube-prometheus-stack": ("prometheus-operator-webhook", CERTGEN, CERTIFICATE, "key"),
    "argo-cd": (
        "redis-secret-init",
        {"command": ["argocd", "admin", "redis-initial-password"]},
        "argocd-redis",
        "auth",
    ),
}


def write_chart(folder, component, command, secret, key):
    def hook(api_version, kind, **fields):
        annotations = {"helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": "hook-succeeded"}
        return {
            "apiVersion": api_version,
            "kind": kind,
            "metadata": {"name": "hook", "annotations": annotations},
        } | fields

    rbac = "rbac.authorization.k8s.io"
    step = {
        "serviceAccountName": "hook",
        "restartPolicy": "OnFailure",
        "containers": [{"name": "a", "image": "a"} | command],
    }
    server = {
        "name": "a",
        "image": "a",
        "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}],
    }
    objects = [
        hook("v1", "ServiceAccount"),
        hook(f"{rbac}/v1", "Role", rules=[{"apiGroups": [""], "resources": ["secrets"], "verbs": ["create"]}]),
        hook(
            f"{rbac}/v1",
            "RoleBinding",
            roleRef={"apiGroup": rbac, "kind": "Role", "name": "hook"},
            subjects=[{"kind": "ServiceAccount", "name": "hook"}],
        ),
        hook(
            "batch/v1",
            "Job",
            spec={"template": {"metadata": {"labels": {"app.kubernetes.io/component": component}}, "spec": step}},
        ),
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "server"}, "spec": {"containers": [server]}},
    ]
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: small, version: 1.0.0}")
    (folder / "templates/all.yaml").write_text(yaml.safe_dump_all(objects, width=1000))


@pytest.mark.parametrize("chart", SHAPES)
def test_a_chart_installs_under_any_name_given_its_rule(helm, kubectl, tmp_path, chart):
    write_chart(tmp_path / "small", *SHAPES[chart])
    kubectl("apply", "-f", str(RULES / f"{chart}.yaml"))

    helm("install", "any-name", "./small", "--wait", "--timeout=50s")

    assert kubectl.json("get", "pod/server")["status"]["phase"] == "Running"
