"""Writes the table of the objects that Kubernetes starts with: roles, bindings, flow control and APIServices.

Each row is an object as mkp stores it, so that a start only has to fill in a UID and the time.
"""

import json
import re
import subprocess
from typing import Any

from minikube_py.api.encoding.codec import encode, strict_decoder
from minikube_py.apiserver.bootstrap.table import KINDS, SOME_TIME, SOME_UID, TABLE
from scripts.reference import Reference, binaries, scratch_reference

_TIME = re.compile(rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")


def listed(reference: Reference, api_version: str, plural: str) -> list[Any]:
    kubectl = [str(binaries() / "kubectl"), f"--kubeconfig={reference.kubeconfig}"]
    found = json.loads(subprocess.check_output([*kubectl, "get", "--raw", f"/apis/{api_version}/{plural}"]))
    return list(found["items"])


def is_aggregated(body: bytes) -> bool:
    """Whether `admin` has its rules. Those of `view` reach it last, by way of `edit`."""
    return all(word in body for word in (b'"rolebindings"', b'"secrets"', b'"pods/log"'))


def main() -> None:
    rows = []
    with scratch_reference(nodes=0) as reference:
        reference.wait_for("/apis/rbac.authorization.k8s.io/v1/clusterroles/admin", is_aggregated)
        for kind in KINDS:
            for found in listed(reference, kind.RESOURCE.api_version, kind.RESOURCE.plural):
                found["metadata"] |= {"uid": SOME_UID.decode(), "resourceVersion": ""}
                obj = strict_decoder(kind)(encode(found))
                key = "/".join((kind.RESOURCE.full_name, *obj.key))
                rows.append(b"%s:%s" % (encode(key), _TIME.sub(SOME_TIME, encode(obj))))
    TABLE.write_bytes(b"{\n%s\n}\n" % b",\n".join(rows))


if __name__ == "__main__":
    main()
