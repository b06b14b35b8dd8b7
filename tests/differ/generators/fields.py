"""Every kind and subresource: a valid object with each field in turn set to an edge value. All are dry runs.

`only` is matched against text such as `apps/v1/deployments/status update .status.replicas`.
"""

import re
from contextlib import asynccontextmanager
from copy import deepcopy
from pathlib import Path

import yaml

from minikube_py.api.encoding.schema import schema_named
from minikube_py.apiserver.kinds import builtin_strategies
from tests.differ.cases import Case, Step, collection_path, namespace
from tests.differ.edges import edge_value, plain_value

SHARE = 60
SEEDS = yaml.safe_load((Path(__file__).parents[2] / "apiserver/mutation_seeds.yaml").read_text())
_NOT_KUBERNETES = ("mkp.local", "metrics.k8s.io")
_STREAMS = ("exec", "attach", "portforward", "proxy")
_MOST_FIELDS_A_ROUND = 300  # Or the kinds that hold a pod spec would crowd out the rest.
ITEM, ENTRY = "[]", "{}"


def valid_object(kind, name="a"):
    empty = kind()
    return {"apiVersion": empty.api_version, "kind": empty.kind, "metadata": {"name": name}} | deepcopy(
        SEEDS.get(empty.kind, {})
    )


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
    step, holder = path[0], plain_value(schema) if holder is None else holder
    if step == ITEM:
        items = [with_value(random, holder[0] if holder else None, schema.items, path[1:], value), *holder[1:]]
        return items * 2 if random.random() < 0.06 else items
    key = next(iter(holder), "a") if step == ENTRY else step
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
        return len(path) <= 2 or ("ephemeralContainers" if route.name[0] == "e" else "resources") in path
    return path[0] != "status" or len(path) <= 2


def _case(random, strategy, route, verb, fields):
    resource, kind = strategy.resource, route.type or strategy.type
    # Each resource has a namespace of its own, so that a stored quota or LimitRange bears on nothing else.
    where = f"$RUN-{resource.plural}-{resource.version}-{len(resource.group)}"
    given, path = namespace(where), collection_path(resource, where)
    body = valid_object(kind)
    if route.name or verb == "update":
        stored = valid_object(strategy.type, "stored")
        given += (Step("POST", path, stored),)
        path = f"{path}/{stored['metadata']['name']}"
        body["metadata"] |= {"name": stored["metadata"]["name"]}
    for at, schema in fields:
        body = with_value(random, body, schema_named(kind.SCHEMA), at, edge_value(random, at, schema))
    target = f"{path}/{route.name}".rstrip("/") + "?dryRun=All&fieldManager=differ"
    if verb == "create":
        return Case((Step("POST", target, body),), given)
    # As a patch, it changes the stored object and leaves the rest of it, with its defaults, alone.
    return Case((Step("PATCH", target, body, "application/merge-patch+json"),), given)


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
            # Many rules are about two fields that stand near each other.
            near = [random.choice(fields[max(at - 8, 0) : at + 8])] if random.random() < 0.3 else []
            near = [
                each
                for each in near
                if each[0][: len(fields[at][0])] != fields[at][0] and each[0] != fields[at][0][: len(each[0])]
            ]
            yield _case(random, strategy, route, verb, [*near, fields[at]])


@asynccontextmanager
async def generating(random, only):
    yield cases(random, only)
