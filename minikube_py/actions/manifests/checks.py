"""The mistakes that can be found in a manifest before it is sent: in its fields, its kind and its namespace."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from minikube_py.actions.manifests.custom_kinds import defined_resources
from minikube_py.actions.manifests.documents import BadManifests, Manifest, Mistake, ParsedManifests, wrong_type
from minikube_py.actions.targets import Target
from minikube_py.api.encoding.conform import Mismatch, Path, conform, format_path, json_type
from minikube_py.api.encoding.schema import Schema, builtin_schemas, schema_named
from minikube_py.api.encoding.suggestions import closest, did_you_mean
from minikube_py.api.meta.names import dns_label
from minikube_py.api.meta.resources import group_of
from minikube_py.client.discovery import Discovery

# The release that stopped serving an API version, and then the kinds that went at another time.
_REMOVED_IN = {
    "1.16": "extensions/v1beta1 apps/v1beta1 apps/v1beta2",
    "1.22": "admissionregistration.k8s.io/v1beta1 apiextensions.k8s.io/v1beta1 apiregistration.k8s.io/v1beta1 "
    "certificates.k8s.io/v1beta1 coordination.k8s.io/v1beta1 networking.k8s.io/v1beta1 "
    "rbac.authorization.k8s.io/v1beta1 scheduling.k8s.io/v1beta1 storage.k8s.io/v1beta1",
    "1.25": "batch/v1beta1 discovery.k8s.io/v1beta1 events.k8s.io/v1beta1 autoscaling/v2beta1 policy/v1beta1 "
    "node.k8s.io/v1beta1",
    "1.26": "autoscaling/v2beta2 flowcontrol.apiserver.k8s.io/v1beta1",
    "1.29": "flowcontrol.apiserver.k8s.io/v1beta2",
    "1.32": "flowcontrol.apiserver.k8s.io/v1beta3",
}
_KIND_REMOVED_IN = {("extensions/v1beta1", "Ingress"): "1.22", ("storage.k8s.io/v1beta1", "CSIStorageCapacity"): "1.27"}
_MOST_MISFITS = 50  # Of one object: suggesting a spelling is slow, and nobody reads more.


def checked(reading: ParsedManifests) -> list[Manifest]:
    """Checks manifests against the built-in schemas, offline, and drops their nulls. Raises `BadManifests`."""
    manifests, mistakes = [], list(reading.mistakes)
    for manifest in reading.manifests:
        fitted, misfits = conformed(manifest)
        manifests.append(fitted)
        mistakes += misfits
    if mistakes:
        raise BadManifests(sorted(mistakes, key=lambda each: (each.file, each.line)))
    return manifests


def conformed(manifest: Manifest) -> tuple[Manifest, list[Mistake]]:
    """The manifest without nulls and unknown fields, and what does not fit its schema, if its kind is built in."""
    if not (name := builtin_kinds().get((manifest.api_version, manifest.kind))):
        return manifest, []
    body, misfits = conform(manifest.body, root := schema_named(name))
    mistakes = [manifest.mistake(each.path, _problem(each, root)) for each in misfits[:_MOST_MISFITS]]
    return replace(manifest, body=body), mistakes


def cautions(reading: ParsedManifests) -> list[Mistake]:
    """Warnings about input that Kubernetes accepts but is probably unintended, at most one for each line."""
    images = (each for manifest in reading.manifests for each in _impossible_images(manifest))
    by_line = {(each.file, each.line, "" if each.line else each.problem): each for each in (*images, *reading.cautions)}
    return [by_line[place] for place in sorted(by_line)]


def locate(
    manifests: Sequence[Manifest], discovery: Discovery, namespace: str, *, insist: bool = False
) -> list[tuple[Target, Manifest]]:
    """Pairs each manifest with its target. With `insist`, naming another namespace is a mistake."""
    located, mistakes = [], []
    coming = {(each.api_version, each.kind): each for each in defined_resources(manifests)}
    for manifest in manifests:
        identity = manifest.api_version, manifest.kind
        if (resource := discovery.find_kind(*identity) or coming.get(identity)) is None:
            mistakes.append(_unknown_kind(manifest, discovery))
            continue
        target = Target(resource, (manifest.namespace or namespace) if resource.namespaced else "", manifest.name)
        if insist and target.namespace not in ("", namespace):
            problem = f'"{target.namespace}" does not match the namespace "{namespace}" that was asked for'
            mistakes.append(manifest.mistake(("metadata", "namespace"), problem))
        elif target.namespace and (complaints := list(dns_label(target.namespace))):
            mistakes.append(manifest.mistake(("metadata", "namespace"), f'"{target.namespace}": {complaints[0]}'))
        located.append((target, manifest))
    if mistakes:
        raise BadManifests(mistakes)
    return located


def is_undefined_kind(manifest: Manifest, discovery: Discovery) -> bool:
    """Whether the manifest is of a custom kind that lacks its definition, rather than of a misspelt kind or version."""
    group = group_of(manifest.api_version)
    known = {(group_of(version), kind) for version, kind in builtin_kinds()}
    if "." not in group or any(group == each for each, _ in known):
        return False
    known |= {(each.group, each.kind) for each in discovery.resources}
    groups, kinds = [it for it, kind in known if kind == manifest.kind], [kind for it, kind in known if it == group]
    return not (closest(group, groups, 0.88) or closest(manifest.kind, kinds, 0.88))


def _impossible_images(manifest: Manifest) -> Iterator[Mistake]:
    """Finds invalid image names. A simulated node pulls nothing, so it would run a pod that a real node refuses."""
    path: Path = ("spec",)
    spec = manifest.body.get("spec")
    for holder in ("jobTemplate", "template"):
        if isinstance(spec, dict) and isinstance(inner := spec.get(holder), dict):
            path, spec = (*path, holder, "spec"), inner.get("spec")
    for field in ("initContainers", "containers"):
        containers = spec.get(field) if isinstance(spec, dict) else None
        for at, container in enumerate(containers if isinstance(containers, list) else ()):
            match container:
                case {"image": str(image)} if re.search(r"[^\w.:/@+\[\]-]", image, re.ASCII):
                    problem = f'"{image}" cannot be the name of an image; is a placeholder left in it?'
                    yield manifest.mistake((*path, field, at, "image"), problem)


@cache
def builtin_kinds() -> dict[tuple[str, str], str]:
    """The name of the schema of each apiVersion and kind."""
    return {
        (f"{each['group']}/{each['version']}".removeprefix("/"), each["kind"]): name
        for name, schema in builtin_schemas().items()
        if "metadata" in schema.get("properties", ())
        for each in schema.get("x-kubernetes-group-version-kind", ())
    }


def _problem(misfit: Mismatch, root: Schema) -> str:
    if not misfit.is_unknown_field:
        if misfit.schema.name == "IntOrString" and not isinstance(misfit.value, int):
            return f"expected integer or string, got {json_type(misfit.value)}"
        if misfit.schema.source.get("format") == "byte" and "base64" in misfit.problem:
            return f"{misfit.problem} (a Secret takes plain text under stringData)"
        if misfit.schema.name == "Quantity" and isinstance(misfit.value, str):
            return f'"{misfit.value[:40]}" is not a quantity, such as 2, 500m, 64Mi or 1G'
        return wrong_type(misfit.problem, misfit.value)
    name = str(misfit.path[-1])
    if not closest(name, misfit.schema.fields, 0.8):
        inner = ((*misfit.path[:-1], *home) for home in _homes(name, misfit.schema))
        if (home := next(inner, None) or _outer_home(misfit.path, root)) is not None:
            return f"unknown field (does it belong {f'under {format_path(home)}' if home else 'at the top'}?)"
    return f"unknown field{did_you_mean(closest(name, misfit.schema.fields))}"


def _outer_home(path: Path, schema: Schema) -> Path | None:
    """The nearest enclosing object that has a field of this name, in case the field is indented too much."""
    home = None
    for depth, step in enumerate(path[:-1]):
        if path[-1] in schema.fields:
            home = path[:depth]
        schema = schema.items if isinstance(step, int) else schema.fields.get(step) or schema.values or schema
    return home


def _homes(name: str, schema: Schema) -> Iterator[tuple[str, ...]]:
    """The objects inside `schema` that have a field of this name, in case the field is indented too little."""
    level: list[tuple[tuple[str, ...], Schema]] = [((), schema)]
    for _ in range(3):
        level = [
            ((*path, step), inner.items if inner.type == "array" else inner)
            for path, outer in level
            for step, inner in outer.fields.items()
            if step != "status"
        ]
        # A field that fits in several places, such as `name`, says nothing about which was meant.
        if homes := [path for path, inner in level if name in inner.fields]:
            yield from homes if len(homes) == 1 else [path for path in homes if path[-1] == "containers"]
            return


def _unknown_kind(manifest: Manifest, discovery: Discovery) -> Mistake:
    version, kind = manifest.api_version, manifest.kind
    known = [*((each.api_version, each.kind) for each in discovery.resources), *builtin_kinds()]
    if (version, kind) in known:
        return manifest.mistake(("kind",), f"this cluster does not serve {kind} ({version})")
    if (version, kind) == ("mkp.local/v1", "Snapshot"):
        return manifest.mistake((), "this file is a snapshot; use: mkp snapshot load FILE")
    others = [each for each, its_kind in known if its_kind == kind]
    others.sort(key=lambda each: group_of(each) != group_of(version))
    removals = (release for release, versions in _REMOVED_IN.items() if version in versions.split())
    release = _KIND_REMOVED_IN.get((version, kind)) or next(removals, "")
    if release and (others or kind == "PodSecurityPolicy"):
        remedy = f'use "{others[0]}"' if others else "nothing took its place"
        return manifest.mistake(("apiVersion",), f"{kind} was removed from {version} in Kubernetes {release}; {remedy}")
    is_custom = "." in group_of(version) and group_of(version) not in {group_of(each) for each, _ in known}
    if is_custom and is_undefined_kind(manifest, discovery):
        return manifest.mistake(("kind",), f"{version} is not served: {kind} needs its CustomResourceDefinition")
    if others:
        return manifest.mistake(("apiVersion",), f'there is no {kind} in "{version}"{did_you_mean(others[0])}')
    return manifest.mistake(("kind",), f"unknown kind{did_you_mean(closest(kind, (each for _, each in known)))}")
