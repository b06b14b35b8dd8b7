"""pods/proxy and services/proxy. Each chooses a pod's port, and the transport passes the HTTP request on to it."""

from abc import abstractmethod

from minikube_py.api.messages import Response
from minikube_py.api.meta.errors import BadRequest, NotFound, Unavailable
from minikube_py.api.meta.model import always
from minikube_py.api.meta.validation import shown
from minikube_py.api.types.core_v1 import Service
from minikube_py.apiserver.kinds.core.connect import ConnectOptions, find_pod, parse_port, require_host
from minikube_py.apiserver.registry.backends import Backend, Proxying, tls_context
from minikube_py.apiserver.registry.pod_dialer import Endpoint
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.strategy import RequestContext


class PodProxyOptions(ConnectOptions, frozen=True, kw_only=True):
    kind: str = always("PodProxyOptions")
    path: str = ""


class ServiceProxyOptions(PodProxyOptions, frozen=True, kw_only=True):
    kind: str = always("ServiceProxyOptions")


class _Proxy(SubresourceHandler):
    """The name in the request is NAME, NAME:PORT or SCHEME:NAME:PORT."""

    name = "proxy"
    verbs = ("create", "delete", "get", "patch", "update")
    options: type[PodProxyOptions]

    async def serve(self, registry: Registry, ctx: RequestContext) -> Response:
        request = ctx.request
        if not ctx.over_http:
            raise BadRequest("proxy needs HTTP")
        await registry.admission.admit(ctx, self.options(path=(request.parameters or {}).get("path", "")), "CONNECT")
        match request.name.split(":"):
            case [name]:
                scheme, port = "", ""
            case [name, port] if name:
                scheme = ""
            case [("" | "http" | "https") as scheme, name, port] if name:
                pass
            case _:
                raise BadRequest(f"invalid {request.resource.removesuffix('s')} request {shown(request.name)}")
        # As in Kubernetes, the certificate is not checked: it could not name the pod's address.
        tls = tls_context(None) if scheme == "https" else None
        return Proxying(b"", backend=Backend(self.endpoint(registry, ctx, name, port), tls))

    @abstractmethod
    def endpoint(self, registry: Registry, ctx: RequestContext, name: str, port: str) -> Endpoint: ...


class PodProxy(_Proxy):
    kind = "PodProxyOptions"
    options = PodProxyOptions

    def endpoint(self, registry: Registry, ctx: RequestContext, name: str, port: str) -> Endpoint:
        pod = find_pod(registry, ctx.request.namespace, name)
        require_host(pod)
        declared = (each.container_port for container in pod.spec.containers for each in container.ports)
        return Endpoint(pod, parse_port(port) if port else next(declared, 80))


class ServiceProxy(_Proxy):
    kind = "ServiceProxyOptions"
    options = ServiceProxyOptions

    def endpoint(self, registry: Registry, ctx: RequestContext, name: str, port: str) -> Endpoint:
        if (service := registry.storage.find(Service, name, ctx.request.namespace)) is None:
            raise NotFound.of(Service.RESOURCE, name)
        ports = [each for each in service.spec.ports if port in (each.name, str(each.port)) and each.protocol == "TCP"]
        if not ports and port.isdecimal():
            raise Unavailable(f"no service port {port} found for service {shown(name)}")
        endpoints = registry.dialer.endpoints(service, ports[0]) if ports else []
        return registry.dialer.choose(ctx.request.name, endpoints)
