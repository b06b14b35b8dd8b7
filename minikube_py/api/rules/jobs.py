"""Rules about Jobs that several components apply."""

import re
from itertools import pairwise

from minikube_py.api.meta.objects import condition_holds
from minikube_py.api.meta.validation import shown
from minikube_py.api.types.batch_v1 import Job, JobCondition


def final_condition(job: Job) -> JobCondition | None:
    """`Complete` or `Failed`, once the Job has finished."""
    for condition in job.status.conditions:
        if condition.type in ("Complete", "Failed") and condition.status == "True":
            return condition
    return None


def parse_indexes(text: str, completions: int) -> list[range]:
    """Parses a list such as `1,3-5`. Raises `ValueError` unless the indexes increase and are below `completions`."""
    runs, previous = [], -1
    for fragment in text.split(",") if text else ():
        if len(ends := fragment.split("-")) > 2:
            rule = "an index interval can have at most two parts separated by '-'"
            raise ValueError(f"the fragment {shown(fragment)} violates the requirement that {rule}")
        for end in ends:
            if not re.fullmatch(r"\+?[0-9]{1,18}", end):
                raise ValueError(f"cannot convert string to integer for index: {shown(end)}")
            if int(end) >= completions:
                raise ValueError(f'too large index: "{end}"')
        for before, index in reversed(list(pairwise([previous, *map(int, ends)]))):
            if index <= before:
                raise ValueError(f"non-increasing order, previous: {before}, current: {index}")
        previous = int(ends[-1])
        runs.append(range(int(ends[0]), previous + 1))
    return runs


def job_status(job: Job) -> str:
    """A Job's status in a word, as `kubectl get jobs` shows it."""
    holding = (
        kind
        for kind in ("Complete", "Failed", "Suspended", "FailureTarget", "SuccessCriteriaMet")
        if condition_holds(job.status.conditions, kind)
    )
    status = next(holding, "Running")
    return "Terminating" if job.is_deleting and status not in ("Complete", "Failed") else status
