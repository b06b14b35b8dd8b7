"""Small Jobs and CronJobs, as manifests."""

TRACKING = "batch.kubernetes.io/job-tracking"
INDEX = "batch.kubernetes.io/job-completion-index"


def job_spec(image="busybox:1.37", pod=None, **spec):
    containers = [{"name": "work", "image": image}]
    return {"template": {"spec": {"restartPolicy": "Never", "containers": containers, **(pod or {})}}, **spec}


def job_manifest(name="work", **spec):
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": job_spec(**spec)}


def cron_job_manifest(schedule="* * * * *", job=None, **spec):
    template = {"metadata": {"labels": {"app": "tick"}}, "spec": job_spec(**job or {})}
    spec = {"schedule": schedule, "jobTemplate": template, **spec}
    return {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "tick"}, "spec": spec}


def on_exit_code(action, code, operator="In"):
    return {"rules": [{"action": action, "onExitCodes": {"operator": operator, "values": [code]}}]}
