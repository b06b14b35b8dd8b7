"""APIServices: those that custom groups get, and those that name a Service with nothing behind it."""

from tests.support.blackbox import condition


async def test_a_custom_version_has_an_api_service_while_it_is_defined(kube):
    group = f"{kube.namespace}.example.com"
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": group, "scope": "Cluster", "names": {"plural": "toys", "kind": "Toy"}, "versions": [version]}
    header = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    await kube.create(header | {"metadata": {"name": f"toys.{group}"}, "spec": spec})

    made = await kube.until("apiservices", f"v1.{group}")

    assert made["metadata"]["labels"] == {"kube-aggregator.kubernetes.io/automanaged": "true"}
    assert made["spec"] == {"group": group, "version": "v1", "groupPriorityMinimum": 1000, "versionPriority": 100}
    assert condition(made, "Available")["reason"] == "Local"
    await kube.delete("crd", f"toys.{group}")
    await kube.until_gone("apiservices", f"v1.{group}")


async def test_a_version_without_a_backend_says_why_and_answers_503(kube, http):
    group, backend = f"{kube.namespace}.example.com", f'service/api in "{kube.namespace}"'
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 10}
    spec |= {"insecureSkipTLSVerify": True, "service": {"namespace": kube.namespace, "name": "api"}}
    header = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService"}
    await kube.create(header | {"metadata": {"name": f"v1.{group}"}, "spec": spec})

    async def why(reason):
        found = await kube.until(
            "apiservices", f"v1.{group}", lambda it: condition(it, "Available")["reason"] == reason
        )
        assert condition(found, "Available")["status"] == "False"
        return condition(found, "Available")["message"]

    assert await why("ServiceNotFound") == f"{backend} is not present"
    await kube.create(
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "api"}, "spec": {"ports": [{"port": 80}]}}
    )
    assert await why("ServicePortError") == f"{backend} is not listening on port 443"
    await kube.patch("services", "api", {"spec": {"ports": [{"name": "tls", "port": 443}]}})
    assert await why("EndpointsNotFound") == f"cannot find endpointslices for {backend}"
    await kube.patch("services", "api", {"spec": {"selector": {"app": "api"}}})
    assert await why("MissingEndpoints") == f'endpointslices for {backend} have no addresses with port name "tls"'
    for path in ("", "/toys", "/toys?watch=true"):
        assert (await http("GET", f"/apis/{group}/v1{path}")).code == 503
