"""Gives each Website a Deployment, a Service, and a line in a directory that all namespaces share."""

from minikube_py import runtime
from minikube_py.api import Key, Model, Object, Resource
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import ConfigMap, Service
from minikube_py.api.types.meta_v1 import Condition

FINALIZER = "examples.mkp.local/directory"
DIRECTORY = {"metadata": {"name": "websites", "namespace": "kube-public"}}


class Spec(Model):
    image: str
    replicas: int = 1


class Status(Model):
    url: str = ""
    conditions: tuple[Condition, ...] = ()


class Website(Object):
    RESOURCE = Resource("examples.mkp.local/v1", "Website", "websites")
    spec: Spec
    status: Status = Status()


def install(manager: runtime.Manager) -> None:
    client, sites = manager.client("website-operator"), manager.informer(Website)

    async def reconcile(key: Key) -> None:
        if (site := sites.get(key)) is None:
            return
        host = f"{key.name}.{key.namespace}"
        if site.is_deleting:  # The collector deletes what the site owns, but cannot know of its line.
            await client.apply(ConfigMap, DIRECTORY, field_manager=host)
            await runtime.remove_finalizer(client, site, FINALIZER)
            return
        await runtime.add_finalizer(client, site, FINALIZER)
        await client.apply(ConfigMap, DIRECTORY | {"data": {host: site.spec.image}}, field_manager=host, force=True)

        labels, wanted = {"website": key.name}, site.spec.replicas
        pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": site.spec.image}]}}
        spec = {"replicas": wanted, "selector": {"matchLabels": labels}, "template": pod}
        web = await runtime.apply_owned(client, site, Deployment, {"spec": spec})
        await runtime.apply_owned(client, site, Service, {"spec": {"selector": labels, "ports": [{"port": 80}]}})

        counts = {web.status.replicas, web.status.updated_replicas, web.status.ready_replicas}
        is_ready = web.status.observed_generation == web.metadata.generation and counts == {wanted}
        ready = ("Ready", is_ready, "RolledOut" if is_ready else "RollingOut", "")
        conditions = runtime.updated_conditions(site, manager.clock, ready)
        await runtime.save_status(client, site, url=f"http://{host}.svc", conditions=conditions)

    controller = manager.controller("website", reconcile)
    controller.watch(sites)
    controller.owns(manager.informer(Deployment), Website)
    controller.owns(manager.informer(Service), Website)


if __name__ == "__main__":
    runtime.run(install)
