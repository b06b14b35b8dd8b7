"""What a generator makes: a few requests to send to both servers.

In a path or a body, `$ID` stands for a word that is new each time the case runs, and `$RUN` for one that is new in
each run. `$RV` and `$UID` are those of the last object that the same server returned in this case.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from minikube_py.api.messages import JSON


@dataclass(frozen=True)
class Step:
    method: str
    path: str
    body: Any = None  # Bytes are sent as they are, and anything else as JSON.
    content_type: str = JSON
    accept: str = JSON
    user: str = ""  # To impersonate.
    # A step with this is repeated until its answer passes, and is not compared. Kubernetes acts on some writes late.
    until: Callable[[Any], bool] | None = None

    def __str__(self):
        return self._text

    @cached_property
    def _text(self):
        headers = [
            f"{name}: {value}"
            for name, value in (("Content-Type", self.content_type), ("Accept", self.accept), ("User", self.user))
            if value not in (JSON, "")
        ]
        body = [] if self.body is None else [repr(self.body) if isinstance(self.body, bytes) else json.dumps(self.body)]
        return " ".join([self.method, self.path, *headers, *body])


@dataclass(frozen=True)
class Case:
    steps: tuple[Step, ...]
    given: tuple[Step, ...] = ()  # Sent once in a run, before the first case that has them, and not compared.
    cleanup: tuple[Step, ...] = ()  # Sent after the steps, and not compared.
    undo_given: tuple[Step, ...] = ()  # Sent once, at the end of the run.
    compares_messages: bool = False  # Admission and authorization give their reasons only there.


@cache
def namespace(name):
    """The steps that make a namespace that takes pods. No controller runs, on either side."""
    return (
        Step("POST", "/api/v1/namespaces", {"metadata": {"name": name}}),
        Step("POST", f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}}),
        Step("POST", f"/api/v1/namespaces/{name}/pods?dryRun=All", _POD, until=lambda answer: answer.code == 201),
    )


def collection_path(resource, where):
    prefix = f"/apis/{resource.api_version}" if resource.group else "/api/v1"
    return f"{prefix}/namespaces/{where}/{resource.plural}" if resource.namespaced else f"{prefix}/{resource.plural}"


_POD = {"metadata": {"name": "probe"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
