"""The path /history: the log of every resource, with who wrote each change and when."""

from itertools import takewhile

from msgspec import Raw

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import ListBody, Request, Response
from minikube_py.api.meta.errors import Expired
from minikube_py.apiserver.registry.lister import requested_revision
from minikube_py.apiserver.registry.presenter import PIECE_BYTES, list_pieces
from minikube_py.apiserver.storage.objects import Storage

PAGE = 2000


def read_history(storage: Storage, request: Request) -> Response:
    """Returns up to `limit` changes after `resource_version`, or from the oldest that is kept.

    The parameter `resource` limits them to one resource, and adds each object's previous state. `namespace` and `name`
    limit them to one object. With `objects=false`, a change is only its revision and time.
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
    wanted = later[: -1 - (request.limit if 0 < request.limit < PAGE else PAGE) : -1]
    if about.get("objects") == "false":
        times = [{"revision": change.revision, "time": change.after.time} for change in wanted]
        return Response(encode({"compacted": storage.compacted, "revision": storage.revision, "changes": times}))
    changes = (
        encode(
            {
                "revision": change.revision,
                "type": change.type,
                "resource": change.resource,
                "writer": change.writer,
                "user": change.user,
                "time": change.after.time,
                "previousRevision": change.before.revision if change.before else 0,
                "object": Raw(change.after.body),
            }
            | ({"previous": Raw(change.before.body)} if is_narrow and change.before else {})
        )
        for change in wanted
    )
    opening = b'{"compacted":%d,"revision":%d,"changes":[' % (storage.compacted, storage.revision)
    rest = ListBody(list_pieces(opening, changes, bytes, len), sum(len(change.after.body) for change in wanted))
    response = Response(b"", 200, storage.revision, rest=rest)
    return response if rest.size > PIECE_BYTES else response.whole()
