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

    With the parameter `resource`, only that resource's, each with the state before it. With `namespace` and `name`
    too, only that object's.
    """
    after = requested_revision(request, storage) if request.resource_version else storage.compacted
    if after < storage.compacted:
        raise Expired(f"too old resource version: {after} ({storage.compacted})")
    later = list(takewhile(lambda change: change.revision > after, reversed(storage.history)))
    about = request.parameters or {}
    if is_narrow := "resource" in about:
        later = [change for change in later if change.resource == about["resource"]]
    if "name" in about:
        later = [change for change in later if change.after.key == (about.get("namespace", ""), about["name"])]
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
        | ({"previous": Raw(change.before.body)} if is_narrow and change.before else {})
        for change in islice(reversed(later), request.limit if 0 < request.limit < PAGE else PAGE)
    ]
    page = {"compacted": storage.compacted, "revision": storage.revision, "changes": changes}
    return Response(encode(page), 200, storage.revision)
