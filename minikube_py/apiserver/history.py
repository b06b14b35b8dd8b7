"""The path /history: the log of every resource, with who wrote each change and when."""

from itertools import islice, takewhile
from typing import Any

from msgspec import Raw

from minikube_py.api.codec import encode
from minikube_py.api.errors import Expired
from minikube_py.api.messages import Request, Response
from minikube_py.apiserver.listing import requested_revision
from minikube_py.apiserver.storage import Storage

PAGE = 2000


def read_history(storage: Storage, request: Request) -> Response:
    """Up to `limit` changes after `resource_version`, or from the oldest that is kept.

    With the parameters `resource`, `namespace` and `name`, only that object's, each with the state before it.
    """
    after = requested_revision(request, storage) if request.resource_version else storage.compacted
    if after < storage.compacted:
        raise Expired(f"too old resource version: {after} ({storage.compacted})")
    later = list(takewhile(lambda change: change.revision > after, reversed(storage.history)))
    about = request.parameters or {}
    if is_of_one := "name" in about:
        wanted = about.get("resource"), (about.get("namespace", ""), about["name"])
        later = [change for change in later if (change.resource, change.after.key) == wanted]
    changes: list[dict[str, Any]] = [
        {
            "revision": change.revision,
            "type": change.type,
            "resource": change.resource,
            "writer": change.writer,
            "time": change.after.time,
            "previousRevision": change.before.revision if change.before else 0,
            "object": Raw(change.after.body),
        }
        | ({"previous": Raw(change.before.body)} if is_of_one and change.before else {})
        for change in islice(reversed(later), request.limit if 0 < request.limit < PAGE else PAGE)
    ]
    page = {"compacted": storage.compacted, "revision": storage.revision, "changes": changes}
    return Response(encode(page), 200, storage.revision)
