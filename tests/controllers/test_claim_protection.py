from minikube_py.api import controller_reference, from_dict, with_metadata
from minikube_py.api.types.core_v1 import PersistentVolumeClaim
from tests.support.samples import pod
from tests.support.sets import CLAIM
from tests.support.workloads import create, current, delete


async def test_a_pod_that_owns_the_claim_it_uses_can_be_deleted_in_the_foreground(cluster):
    user = await create(cluster, pod(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]))
    owned = with_metadata(from_dict(PersistentVolumeClaim, CLAIM), owner_references=(controller_reference(user),))
    claim = await create(cluster, owned)
    assert (await current(cluster, user)).status.phase == "Running"

    await delete(cluster, user, propagation="Foreground")

    assert (await current(cluster, user), await current(cluster, claim)) == (None, None)
