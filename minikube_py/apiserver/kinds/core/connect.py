"""What the subresources that connect a client to a pod have in common."""

from minikube_py.api.meta.errors import BadRequest, NotFound
from minikube_py.api.meta.model import always
from minikube_py.api.meta.objects import Object, ObjectT
from minikube_py.api.meta.validation import shown
from minikube_py.api.types.core_v1 import Pod
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.registry.strategy import RequestContext


class ConnectOptions(Object, frozen=True, kw_only=True):
    """The options of a request, which admission sees as the object of a CONNECT."""

    api_version: str = always("v1")
    metadata: ObjectMeta = ObjectMeta()  # Left out of its JSON.


async def admit_upgrade(registry: Registry, ctx: RequestContext, options: ObjectT) -> ObjectT:
    """Admits a request to exec, attach or port-forward, and returns its options."""
    # The HTTP transport turns a GET into a `create`, so that permission to read subresources opens nothing.
    if ctx.request.verb != "create" or not ctx.over_http:
        raise BadRequest(f"{ctx.request.subresource} needs a WebSocket or SPDY")
    if ctx.request.dry_run:
        raise BadRequest(f"dryRun is not supported for {ctx.request.subresource}")
    return await registry.admission.admit(ctx, options, "CONNECT")


def find_pod(registry: Registry, namespace: str, name: str) -> Pod:
    if (pod := registry.storage.find(Pod, name, namespace)) is None:
        raise NotFound.of(Pod.RESOURCE, name)
    return pod


def require_host(pod: Pod) -> None:
    if not pod.spec.node_name:
        raise BadRequest(f"pod {pod.metadata.name} does not have a host assigned")


def parse_port(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 5 and 0 < int(text) < 2**16):
        raise BadRequest(f"unable to parse {shown(text)} as a port")
    return int(text)
