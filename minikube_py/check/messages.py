"""Finds the line behind a message of the API server that names no field, or only a large one."""

import re
from collections.abc import Collection

from minikube_py.actions.manifests.documents import Manifest, Mistake
from minikube_py.api.encoding.conform import Path
from minikube_py.check.findings import about
from minikube_py.explain.why import refusals
from minikube_py.explain.why.facts import Facts

_FIELD_FIRST = re.compile(r"((?:spec|metadata|data|rules|subsets|webhooks)[.\[]\S*): (.*)", re.DOTALL)
_LONG_VALUE = re.compile(r"Invalid value: [{\[].{100,}[}\]]: ", re.DOTALL)


def located_warning(manifest: Manifest, text: str) -> Mistake:
    if found := _FIELD_FIRST.fullmatch(text):
        return manifest.mistake_in(found[1], found[2])
    return about(manifest, ("apiVersion",) if "deprecated" in text else (), text)


async def located_refusal(
    mistake: Mistake, manifest: Manifest, former: Manifest | None, namespace: str, facts: Facts
) -> Mistake | None:
    """`former` is the manifest that this one upgrades. Returns None if another manifest's mistake is the cause."""
    mistake = mistake._replace(problem=_LONG_VALUE.sub("", mistake.problem))
    if manifest.kind == "Pod" and not mistake.field and " is forbidden: " in mistake.problem:
        cause = await refusals.explained(mistake.problem, manifest.body.get("spec"), namespace, facts)
        return None if cause.severity == "note" else about(manifest, cause.path, cause.problem)
    if manifest.kind == "PersistentVolumeClaim" and re.search(r"forbidden: .*storage\b", mistake.problem):
        return mistake._replace(line=about(manifest, ("spec", "resources", "requests", "storage"), "").line)
    if former and re.search("immutable|updates to|(may not|cannot) change", mistake.problem):
        # The message quotes the fields that may change.
        mutable, field = re.findall(r"'(\w+)'", mistake.problem), tuple(mistake.field.split("."))
        old, new = former.body, manifest.body
        for step in field:
            old, new = (each.get(step, {}) if isinstance(each, dict) else {} for each in (old, new))
        if inner := _first_change(old, new, mutable):
            return mistake._replace(line=about(manifest, (*field, *inner), "").line)
    return mistake


def _first_change(old: object, new: object, ignored: Collection[str] = ()) -> Path:
    if isinstance(old, list) and isinstance(new, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in new.items():
            if key not in ignored and old.get(key) != value:
                return (key, *_first_change(old.get(key), value))
    return ()
