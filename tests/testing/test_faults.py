import kubernetes
import pytest
from kubernetes.client import ApiException
from urllib3.exceptions import HTTPError

from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.testing import Recorded
from tests.support.samples import config_map


@pytest.fixture
def core(mkp):
    configuration = kubernetes.client.Configuration()
    kubernetes.config.load_kube_config(client_configuration=configuration)
    configuration.retries = False
    with kubernetes.client.ApiClient(configuration) as api:
        yield kubernetes.client.CoreV1Api(api)


def create(core, name):
    """The HTTP status."""
    try:
        core.create_namespaced_config_map("default", {"metadata": {"name": name}})
    except ApiException as error:
        return error.status
    return 201


@pytest.mark.parametrize(
    ("fault", "codes"),
    [
        ({"verb": "create", "resource": "configmaps", "code": 500, "times": 1}, [500, 201, 201]),
        ({"resource": "cm", "code": 409}, [409, 409, 409]),
        ({"verb": "create", "nth": 2}, [201, 500, 201]),
        ({"nth": 2, "times": 2, "code": 429}, [201, 429, 429]),
        ({"name": "c", "code": 403}, [201, 201, 403]),
        ({"verb": "update"}, [201, 201, 201]),
        ({"resource": "secrets"}, [201, 201, 201]),
        ({"namespace": "shop"}, [201, 201, 201]),
    ],
)
def test_a_fault_strikes_the_calls_that_it_names(mkp, core, fault, codes):
    with mkp.fail(**fault) as struck:
        assert [create(core, name) for name in "abc"] == codes

    assert struck.hits == sum(code != 201 for code in codes)
    assert create(core, "d") == 201
    assert [each.code for each in mkp.requests] == [*codes, 201]


def test_the_clusters_own_work_and_the_fixtures_calls_are_spared(mkp):
    with mkp.fail():
        mkp.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})
        mkp.settle()

    assert mkp.get("serviceaccount", "default", namespace="shop")
    assert mkp.requests == []


def test_a_429_says_when_to_retry(mkp, core):
    with mkp.fail(code=429), pytest.raises(ApiException) as refusal:
        core.list_node()

    assert refusal.value.headers["Retry-After"] == "1"
    assert mkp.requests == [Recorded("list", "nodes", "", "", "", 429, "admin")]


@pytest.mark.parametrize(("how", "stored"), [("lose_reply", True), ("drop", False)])
def test_a_connection_is_cut_before_or_after_the_write(mkp, core, how, stored):
    with mkp.fail(**{how: True}), pytest.raises(HTTPError):
        create(core, "a")

    assert bool(mkp.list("cm", field_selector="metadata.name=a")) == stored


def test_a_delay_outlasts_a_clients_patience(mkp, core):
    with mkp.fail(delay="1h"), pytest.raises(HTTPError, match="timed out"):
        core.list_node(_request_timeout=0.05)


@pytest.mark.parametrize(("fault", "error"), [({"code": 410}, ApiException), ({"drop": True}, HTTPError)])
def test_an_open_watch_is_expired_or_dropped(mkp, core, fault, error):
    events = kubernetes.watch.Watch().stream(core.list_namespaced_config_map, "default", timeout_seconds=60)
    assert next(events)["type"] == "ADDED"

    with mkp.fail(verb="watch", resource="configmaps", **fault), pytest.raises(error):
        next(events)


def test_an_operator_in_the_cluster_meets_faults_too(mkp):
    def install(manager):
        maps, client = manager.informer(ConfigMap), manager.client("copier")

        async def reconcile(key):
            if key.name == "source" and not maps.get(key._replace(name="copy")):
                await client.create(config_map("copy"))

        manager.controller("copier", reconcile).watch(maps)

    mkp.start_operator(install)
    with mkp.fail(verb="create", times=2):
        mkp.apply(config_map("source"))
        mkp.settle()

    assert [each.code for each in mkp.requests if each.verb == "create"] == [500, 500, 201]


@pytest.mark.parametrize("mistake", [{"verb": "post"}, {"resource": "nothings"}, {"code": 200}, {"times": 0}])
def test_a_fault_that_could_never_strike_is_refused(mkp, mistake):
    with pytest.raises(ValueError), mkp.fail(**mistake):
        pass
