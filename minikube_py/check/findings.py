"""What a check reports: a problem of one manifest, at its file and line."""

from typing import Literal, NamedTuple

from minikube_py.actions.manifests.documents import Manifest, Mistake
from minikube_py.api.encoding.conform import Path


class Finding(NamedTuple):
    severity: Literal["error", "warning"]
    object: str  # Such as Deployment/web. Empty for text that is no object.
    message: str
    file: str
    line: int  # 0 if it is about a whole file.


class Report(NamedTuple):
    findings: list[Finding]
    manifests: list[Manifest]  # Those that were checked.
    notices: list[str]  # What could not be set up of the cluster that they were checked on.


def error(mistake: Mistake) -> Finding:
    message = ": ".join(filter(None, (mistake.field, mistake.problem)))
    return Finding("error", mistake.object_name, message, mistake.file, mistake.line)


def warning(mistake: Mistake) -> Finding:
    return error(mistake)._replace(severity="warning")


def about(manifest: Manifest, path: Path, problem: str) -> Mistake:
    """A mistake at the line of a field, which its message does not name."""
    return manifest.mistake(path, problem)._replace(field="")
