"""batch/v1."""

from typing import Any

from minikube_py.apiserver.kinds.batch.cron_jobs import CronJobs
from minikube_py.apiserver.kinds.batch.jobs import Jobs
from minikube_py.apiserver.registry.strategy import Strategy

STRATEGIES: list[Strategy[Any]] = [CronJobs(), Jobs()]
