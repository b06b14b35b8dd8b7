"""batch/v1."""

from minikube_py.apiserver.kinds.batch.cron_jobs import CronJobs
from minikube_py.apiserver.kinds.batch.jobs import Jobs

STRATEGIES = (CronJobs(), Jobs())
