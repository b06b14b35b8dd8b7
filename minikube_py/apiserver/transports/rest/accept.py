"""The Accept header: the form in which a client wants its answer, chosen as Kubernetes chooses it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from minikube_py.api.messages import JSON, PROTOBUF, YAML
from minikube_py.api.meta.errors import ApiError, BadRequest, NotAcceptable
from minikube_py.api.meta.validation import shown
from minikube_py.apiserver.registry.presenter import ROW_OBJECTS

# The kinds that can be asked for in place of the usual answer: the view of each, by the parameters `g`, `v` and `as`.
_META_VIEWS = {"Table": "table", "PartialObjectMetadata": "metadata", "PartialObjectMetadataList": "metadata"}
_OF_RESOURCES = {
    ("meta.k8s.io", version, kind): view + suffix
    for version, suffix in (("v1", ""), ("v1beta1", ".v1beta1"))
    for kind, view in _META_VIEWS.items()
}
_CONVERSIONS = {
    "resource": _OF_RESOURCES,
    "metadata": {named: view for named, view in _OF_RESOURCES.items() if "Table" not in named},
    "discovery": {("apidiscovery.k8s.io", "v2", "APIGroupDiscoveryList"): "aggregated"},
}
_MATCHES = {JSON: (JSON,), YAML: (YAML,), "application/*": (JSON, YAML), "*/*": (JSON, YAML)}
_REVIEW_GROUPS = ("authentication.k8s.io/", "authorization.k8s.io/")
_MOST_CLAUSES = 32  # Ordering them takes quadratic time.


class Form(NamedTuple):
    media_type: str = JSON
    view: str = ""
    kind: str = ""  # What Kubernetes would send in place of the object, in protobuf if it may.


class _Clause(NamedTuple):
    media_range: str
    quality: float
    parameters: dict[str, str]

    def outranks(self, other: "_Clause") -> bool:
        """By its quality, or whatever that is, by having fewer wildcards."""
        return self.quality > other.quality or self.media_range.count("*") < other.media_range.count("*")


@lru_cache(maxsize=128)
def negotiate(accept: str, conversions: str = "") -> Form | None:
    """The client's most preferred form among those on offer. `conversions` is a key of `_CONVERSIONS`, or ""."""
    views = _CONVERSIONS.get(conversions, {})
    in_protobuf: list[str] = []
    for media_range, _, parameters in _ranked(accept or JSON):
        group, version, kind = (parameters.get(name, "") for name in ("g", "v", "as"))
        view = views.get((group, version, kind), "")
        if not view and parameters.keys() & {"g", "v", "as"}:
            continue
        if media_range == PROTOBUF and kind != "Table" and parameters.get("stream", "") in ("", "watch"):
            in_protobuf.append(kind)
        for media_type in _MATCHES.get(media_range, ()):
            if parameters.get("stream", "") in (("", "watch") if media_type == JSON else ("",)):
                return Form(media_type, view, next(iter(in_protobuf), kind))
    return None


@lru_cache(maxsize=64)
def names_a_served_type(accept: str) -> bool:
    """What the routes of built-in groups check before they negotiate. `application/*` does not pass."""
    ranges = (clause.partition(";")[0].strip(" ") for clause in (accept or JSON).split(","))
    return any(each in (JSON, YAML, PROTOBUF, "*/*") for each in ranges)


def conversions_of(api_version: str, resource: str, subresource: str) -> str:
    """Only what is stored has a Table, and of its subresources only `scale` and nearly every `status`."""
    is_stored = not api_version.startswith(_REVIEW_GROUPS) and (api_version, resource) != ("v1", "bindings")
    has_table = subresource in ("", "status", "scale") and (resource, subresource) != ("resourceclaims", "status")
    return "resource" if is_stored and has_table else "metadata"


def unmet(form: Form, verb: str, include_object: str) -> ApiError | None:
    """Why the answer cannot take this form. Kubernetes finds that out only once it has done what was asked."""
    if form.view.startswith("table") and include_object not in ROW_OBJECTS:
        why = f"includeObject: Invalid value: {shown(include_object)}: must be 'Metadata', 'Object', 'None', or empty"
        return BadRequest(f"Unable to convert to Table as requested: {why}")
    if verb == "watch" and form.media_type != JSON:
        return not_acceptable(streaming=True)
    is_list = verb in ("list", "deletecollection")
    if form.kind.startswith("Partial") and form.kind.endswith("List") != is_list:
        return NotAcceptable(f"you requested {form.kind}, but the answer is {'a' if is_list else 'not a'} list")
    return None


def not_acceptable(streaming: bool = False) -> NotAcceptable:
    return NotAcceptable(f"only the following media types are accepted: {JSON if streaming else f'{JSON}, {YAML}'}")


def _ranked(accept: str) -> list[_Clause]:
    """`outranks` is not a total order, so each clause moves forward only as far as the first that it does not beat."""
    ranked: list[_Clause] = []
    for clause in _clauses(accept):
        place = len(ranked)
        while place and clause.outranks(ranked[place - 1]):
            place -= 1
        ranked.insert(place, clause)
    return ranked


def _clauses(accept: str) -> Iterator[_Clause]:
    for text in accept.split(",")[:_MOST_CLAUSES]:
        media_range, *rest = (each.strip() for each in text.split(";"))
        pairs = (each.split("=") for each in rest if each.count("=") == 1)
        parameters, quality = {name.strip(): value.strip() for name, value in pairs}, 0.0
        with suppress(ValueError):
            quality = float(parameters.get("q", 1))
        if media_range == "*" or media_range.count("/") == 1:
            yield _Clause("*/*" if media_range == "*" else media_range, quality, parameters)
