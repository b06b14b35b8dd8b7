import pytest

from tests.support.samples import deployment_manifest

POD = {"restartPolicy": "Never", "containers": [{"name": name, "image": "job"} for name in ("main", "other")]}
JOB = {"template": {"spec": POD}}


def manifest(api_version, kind, name, spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def test_the_log_of_an_owner_is_that_of_one_of_its_pods(mkp):
    mkp.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})
    cron = manifest("batch/v1", "CronJob", "c", {"schedule": "0 * * * *", "jobTemplate": {"spec": JOB}})
    web = {"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest(replicas=1)
    for name in ("main", "other", deployment_manifest()["spec"]["template"]["spec"]["containers"][0]["name"]):
        mkp.apply(manifest("mkp.local/v1", "PodBehavior", name, {"match": {"container": name}, "logs": [name]}))
    mkp.apply([manifest("batch/v1", "Job", "j", JOB), cron, web], namespace="shop")
    mkp.advance("61m")

    pods = [pod["metadata"]["name"] for pod in mkp.list("pods", namespace="shop")]
    for owner in ("job/j", "cronjob/c", "deploy/web"):
        pod = max(name for name in pods if name.startswith(owner.partition("/")[2]))
        assert mkp.logs(owner, namespace="shop") == mkp.logs(f"pod/{pod}", namespace="shop") != ""
    assert [mkp.logs("job/j", namespace="shop", container=each) for each in ("", "other")] == ["main\n", "other\n"]
    with pytest.raises(ValueError, match="selects no pods"):
        mkp.logs("serviceaccount/default")
