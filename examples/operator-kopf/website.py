"""The Website operator of ../operator, written with kopf and the official client."""

from datetime import UTC, datetime

import kopf
import kubernetes
from kubernetes.dynamic import DynamicClient
from urllib3 import Retry

WEBSITES = ("examples.mkp.local", "v1", "websites")
FINALIZER = "examples.mkp.local/directory"
DIRECTORY = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "websites", "namespace": "kube-public"}}


@kopf.on.startup()
def connect(settings, memo, **_):
    settings.persistence.finalizer = FINALIZER
    settings.persistence.progress_storage = kopf.AnnotationsProgressStorage()
    kubernetes.config.load_config()
    # kopf does not retry an event handler such as `report`, so the client does. Each of its writes is safe to repeat.
    configuration = kubernetes.client.Configuration.get_default_copy()
    configuration.retries = Retry(total=5, backoff_factor=0.2, allowed_methods=None, status_forcelist=[500, 503, 504])
    memo.api = DynamicClient(kubernetes.client.ApiClient(configuration))


def apply(api, manifest, manager="website-operator"):
    resource = api.resources.get(api_version=manifest["apiVersion"], kind=manifest["kind"])
    api.server_side_apply(resource, manifest, field_manager=manager, force_conflicts=True)


@kopf.on.resume(*WEBSITES, backoff=1)
@kopf.on.create(*WEBSITES, backoff=1)
@kopf.on.update(*WEBSITES, backoff=1)
def publish(name, namespace, spec, memo, **_):
    host, labels = f"{name}.{namespace}", {"website": name}
    apply(memo.api, DIRECTORY | {"data": {host: spec["image"]}}, manager=host)
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": spec["image"]}]}}
    web = {"replicas": spec["replicas"], "selector": {"matchLabels": labels}, "template": pod}
    for manifest in (
        {"apiVersion": "apps/v1", "kind": "Deployment", "spec": web},
        {"apiVersion": "v1", "kind": "Service", "spec": {"selector": labels, "ports": [{"port": 80}]}},
    ):
        manifest["metadata"] = {"name": name, "labels": dict(labels)}
        kopf.adopt(manifest)
        apply(memo.api, manifest)


@kopf.on.event(*WEBSITES)
def address(name, namespace, meta, status, patch, **_):
    # If kopf loses the reply to adding its finalizer, it runs `publish` only at a further change. This is one.
    if FINALIZER in meta.get("finalizers", ()) and "url" not in status:
        patch.status["url"] = f"http://{name}.{namespace}.svc"


@kopf.on.delete(*WEBSITES, backoff=1)
def unlist(name, namespace, memo, **_):
    apply(memo.api, DIRECTORY, manager=f"{name}.{namespace}")


@kopf.on.event("apps", "v1", "deployments", labels={"website": kopf.PRESENT})
def report(name, namespace, meta, spec, status, memo, **_):
    counts = {status.get(each, 0) for each in ("replicas", "updatedReplicas", "readyReplicas")}
    is_ready = status.get("observedGeneration") == meta["generation"] and counts == {spec["replicas"]}
    websites = memo.api.resources.get(api_version="examples.mkp.local/v1", kind="Website")
    for site in websites.get(namespace=namespace, field_selector=f"metadata.name={name}").to_dict()["items"]:
        if [each["status"] for each in site.get("status", {}).get("conditions", ())] != [str(is_ready)]:
            ready = {"type": "Ready", "status": str(is_ready), "reason": "RolledOut" if is_ready else "RollingOut"}
            ready["lastTransitionTime"] = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            body = {"status": {"conditions": [ready]}}
            websites.status.patch(body, name=name, namespace=namespace, content_type="application/merge-patch+json")
