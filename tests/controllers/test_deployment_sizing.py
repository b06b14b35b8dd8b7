from minikube_py.controllers.deployment.sizing import Bounds, rolling_step

from minikube_py.api import replace
from tests.support.workloads import replica_set


def sized(name, replicas, available):
    rs = replica_set(name, replicas=replicas)
    return replace(rs, status=replace(rs.status, replicas=available, available_replicas=available))


def test_a_rollback_waits_until_the_pods_that_were_just_deleted_no_longer_count():
    bounds, abandoned = Bounds(wanted=4, most_pods=5, least_available=3), sized("second", 2, available=2)

    assert rolling_step(bounds, sized("first", 1, available=3), [abandoned]) == {}
    assert rolling_step(bounds, sized("first", 1, available=1), [abandoned]) == {"first": 3}
