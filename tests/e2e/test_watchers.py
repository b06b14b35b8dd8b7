import os
import signal
from collections import Counter
from contextlib import aclosing

from minikube_py.api.addons.watchers_v1 import Interception, Watcher
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import ConfigMap, Pod
from tests.support.processes import process_cluster
from tests.support.samples import config_map
from tests.support.watching import runbook, watcher

CHANGES = 300


async def test_a_burst_runs_once_for_each_change_though_the_controllers_are_killed_in_the_middle(tmp_path):
    with process_cluster(tmp_path) as cluster:
        async with cluster.client() as client:
            for each in (config_map(), runbook(), watcher()):
                await client.create(each)
            victim = cluster.pids()["controller-manager"]

            async with aclosing(client.watch(Interception)) as made:
                for level in range(CHANGES):
                    await client.patch(ConfigMap, "settings", {"data": {"level": str(level)}})
                    if level == CHANGES // 2:
                        for _ in range(CHANGES // 10):
                            await anext(made)
                        os.kill(victim, signal.SIGKILL)
            succeeded = set()
            async with aclosing(client.watch(Interception, field_selector="status.phase=Succeeded")) as ended:
                while len(succeeded) < CHANGES:
                    succeeded.add((await anext(ended)).object.key)

            interceptions = (await client.list(Interception)).items
            assert Counter(each.spec.final_manifest["data"]["level"] for each in interceptions) == Counter(
                map(str, range(CHANGES))
            )
            names = sorted(each.metadata.name for each in interceptions)
            for kind in (Job, Pod):
                runs = (await client.list(kind, "mkp-runbooks")).items
                assert sorted(each.metadata.labels["mkp.local/interception"] for each in runs) == names
            async with aclosing(client.watch(Watcher)) as states:
                while (counted := (await anext(states)).object.status.intercepted) < CHANGES:
                    pass
            assert counted == CHANGES and cluster.pids()["controller-manager"] != victim
