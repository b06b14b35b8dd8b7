"""Every kind and subresource: a valid object with each field in turn set to an edge value. All are dry runs.

`only` is matched against text such as `apps/v1/deployments/status update .status.replicas`.
"""

import re
import zlib
from contextlib import asynccontextmanager
from copy import deepcopy
from functools import cache, reduce
from pathlib import Path

import yaml

from minikube_py.api.encoding.schema import schema_named
from minikube_py.apiserver.kinds import builtin_strategies
from tests.differ.cases import Case, Step, collection_path, namespace
from tests.differ.edges import edge_value, plain_value

SHARE = 60
SEEDS = yaml.safe_load((Path(__file__).parents[2] / "apiserver/mutation_seeds.yaml").read_text())
_VARIANTS = yaml.safe_load((Path(__file__).parents[1] / "seeds.yaml").read_text())
_POD_SPECS = {"Pod": "spec", "PodTemplate": "template.spec", "CronJob": "spec.jobTemplate.spec.template.spec"}
_POD_SPECS |= dict.fromkeys(
    ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ReplicationController", "Job"), "spec.template.spec"
)
_SHARED_PARTS = {"pod": _POD_SPECS, "job": {"Job": "spec", "CronJob": "spec.jobTemplate.spec"}}
# Types that take one of several members. Only the first that is set gets validated.
_UNIONS = re.compile(r"Volume|PersistentVolumeSpec|Probe|LifecycleHandler|Env(Var|From)Source|VolumeProjection")
_NOT_KUBERNETES = ("mkp.local", "metrics.k8s.io")
_STREAMS = ("exec", "attach", "portforward", "proxy")
_MOST_FIELDS_A_ROUND = 300  # Or the kinds that hold a pod spec would crowd out the rest.
_MERGE_PATCH = "application/merge-patch+json"
ITEM, ENTRY = "[]", "{}"


def valid_object(kind, name="a"):
    empty = kind()
    return {"apiVersion": empty.api_version, "kind": empty.kind, "metadata": {"name": name}} | deepcopy(
        SEEDS.get(empty.kind, {})
    )


@cache
def _valid_objects(kind):
    """The plainest valid object, and its variants in seeds.yaml. Each has a name that changes with its content."""
    plainest = valid_object(kind, "stored")
    variants = list(_VARIANTS.get(plainest["kind"], ()))
    for part, places in _SHARED_PARTS.items():
        for variant in _VARIANTS[part] if (place := places.get(plainest["kind"])) else ():
            variants.append(reduce(lambda inner, key: {key: inner}, reversed(place.split(".")), variant))
    named = (merged({"metadata": {"name": f"v{zlib.crc32(repr(each).encode())}"}}, each) for each in variants)
    return [plainest, *(merged(plainest, each) for each in named)]


def merged(base, over):
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return {key: merged(base.get(key), each) for key, each in (base | over).items() if each is not None}


def _depth(value, path):
    """How many steps of the path the value has already."""
    if not path or not isinstance(value, list if path[0] == ITEM else dict):
        return 0
    inner = value if path[0] == ITEM else value.values() if path[0] == ENTRY else [value.get(path[0])]
    return max((1 + _depth(each, path[1:]) for each in inner if each is not None), default=0)


def _closest(random, values, path):
    """The index of one of the values, most likely of one that has much of the path already."""
    return random.choices(range(len(values)), [4 ** _depth(each, path) for each in values])[0]


def field_paths(schema, path=(), within=()):
    """The path and the schema of everything in a type, down to where a type recurs."""
    if path:
        yield path, schema
    if schema.name and schema.name in within:
        return
    within = (*within, schema.name)
    if schema.type == "array":
        yield from field_paths(schema.items, (*path, ITEM), within)
    elif schema.fields:
        for name, child in schema.fields.items():
            yield from field_paths(child, (*path, name), within)
    elif "additionalProperties" in schema.source:
        yield from field_paths(schema.child(""), (*path, ENTRY), within)


def with_value(random, holder, schema, path, value):
    """The holder with the value at the path. What is missing on the way is made, with its required fields."""
    if not path:
        return value
    step = path[0]
    if not isinstance(holder, list if step == ITEM else dict):
        holder = plain_value(schema)
    if step == ITEM:
        items = list(holder) or [None]
        index = _closest(random, items, path[1:])
        items[index] = with_value(random, items[index], schema.items, path[1:], value)
        return items * 2 if random.random() < 0.06 else items
    key = random.choice(list(holder) or ["a"]) if step == ENTRY else step
    if (
        key not in holder
        and schema.child(key).fields
        and _UNIONS.fullmatch(schema.name or "")
        and random.random() < 0.9
    ):
        holder = {name: None if schema.child(name).fields else each for name, each in holder.items()}
    return holder | {key: with_value(random, holder.get(key), schema.child(key), path[1:], value)}


def _routes():
    for strategy in builtin_strategies():
        for name, route in strategy.routes.items():
            if strategy.resource.group not in _NOT_KUBERNETES and name not in _STREAMS:
                yield from ((strategy, route, verb) for verb in ("create", "update") if verb in route.verbs)


def _is_about(route, verb, path):
    """Whether the field is worth sending there: a status is mostly ignored on the object, and a spec on the status."""
    if route.name in ("status", "approval"):
        return path[0] == "status" or len(path) <= 2
    if route.name in ("ephemeralcontainers", "resize"):
        parts = {"ephemeralContainers"} if route.name[0] == "e" else {"resources", "resizePolicy"}
        return len(path) <= 2 or not parts.isdisjoint(path)
    return path[0] != "status" or len(path) <= 2


def _is_established(answer):
    return b"InitialNamesAccepted" in answer.body


def _case(random, strategy, route, verb, seed, fields):
    resource, kind = strategy.resource, route.type or strategy.type
    # Each resource has a namespace of its own, so that a stored quota or LimitRange bears on nothing else.
    where = f"$RUN-{resource.plural}-{resource.version}-{len(resource.group)}"
    given, path = namespace(where), collection_path(resource, where)
    body = (
        valid_object(kind)
        if route.type
        else seed | {"metadata": seed["metadata"] | {"name": valid_object(kind)["metadata"]["name"]}}
    )
    # An object whose name is fixed is stored for a create too, or the answer would depend on which case came first.
    if route.name or verb == "update" or seed["metadata"]["name"] == body["metadata"]["name"]:
        given += (Step("POST", path, seed),)
        if resource.kind == "CustomResourceDefinition":
            stored = f"{path}/{seed['metadata']['name']}"
            given += (Step("GET", stored, until=_is_established),)
    if route.name or verb == "update":
        path = f"{path}/{seed['metadata']['name']}"
        if "status" in seed and strategy.has_status:
            given += (Step("PATCH", f"{path}/status", {"status": seed["status"]}, _MERGE_PATCH),)
        if not route.type and random.random() < 0.1:  # From one variant to another.
            body = random.choice(_valid_objects(kind))
        body = body | {"metadata": body["metadata"] | {"name": seed["metadata"]["name"]}}
    for at, schema in fields:
        body = with_value(random, body, schema_named(kind.SCHEMA), at, edge_value(random, at, schema))
    target = f"{path}/{route.name}".rstrip("/") + "?dryRun=All&fieldManager=differ"
    if verb == "create":
        return Case((Step("POST", target, body),), given)
    # As a patch, it changes the stored object and leaves the rest of it, with its defaults, alone.
    return Case((Step("PATCH", target, body, _MERGE_PATCH),), given)


def cases(random, only):
    targets = []
    for strategy, route, verb in _routes():
        name = f"{strategy.resource.api_version}/{strategy.resource.plural}/{route.name}".rstrip("/")
        fields = [
            (path, schema)
            for path, schema in field_paths(schema_named((route.type or strategy.type).SCHEMA))
            if _is_about(route, verb, path) and re.search(only, f"{name} {verb} .{'.'.join(path)}")
        ]
        targets.append((strategy, route, verb, fields))
    while any(fields for *_, fields in targets):
        chosen = []
        for strategy, route, verb, fields in targets:
            most = _MOST_FIELDS_A_ROUND * (5 if (strategy.resource.plural, verb) == ("pods", "create") else 1)
            chosen += [
                (strategy, route, verb, fields, at) for at in random.sample(range(len(fields)), min(most, len(fields)))
            ]
        random.shuffle(chosen)
        for strategy, route, verb, fields, at in chosen:
            seeds = _valid_objects(strategy.type)
            if len(seeds) > 1 and random.random() < 0.4:  # A variant is there for the fields in it and beside it.
                seed = random.choice(seeds)
                some = random.sample(range(len(fields)), min(40, len(fields)))
                at = min(some, key=lambda each: max(1, len(fields[each][0]) - _depth(seed, fields[each][0])))
            else:
                seed = seeds[_closest(random, seeds, fields[at][0])]
            # Many rules are about two fields that stand near each other.
            near = [random.choice(fields[max(at - 8, 0) : at + 8]) for _ in range(random.choice([0, 0, 0, 1, 1, 2]))]
            yield _case(random, strategy, route, verb, seed, [*near, fields[at]])


@asynccontextmanager
async def generating(random, only):
    yield cases(random, only)
