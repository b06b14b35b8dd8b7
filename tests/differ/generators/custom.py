"""Generated CustomResourceDefinitions, and objects for them.

Kubernetes is slow to establish a definition, so each serves many cases, and has a field for each of many schemas.
A path ends in a fragment with the schema of the field that the case is about. It is printed, and not sent.

`only` is matched against the families of cases: `definitions`, `costs`, `create`, `ratchet`, `sequence`, `across`,
`converted` and `versions`.
"""

import json
import re
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.differ.cases import Case, Step
from tests.differ.generators._rules import costly_schema
from tests.differ.generators._schemas import PRESERVES, damaged, random_schema, random_value
from tests.support.conversion import INSISTING, conversion_webhook

SHARE = 15
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_MERGE, _JSON_PATCH = "application/merge-patch+json", "application/json-patch+json"
_APPLY = "application/apply-patch+yaml"
_FIELDS = 60
_STORED = 30
_CASES_A_DEFINITION = 600
_OPEN = {"type": "object", PRESERVES: True}
_SCALE = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}


def definition(group, *versions, **more):
    spec = {"group": group, "scope": "Cluster", "names": {"kind": "Thing", "plural": "things"}}
    header = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return header | {"metadata": {"name": f"things.{group}"}, "spec": spec | {"versions": list(versions)} | more}


def version(properties, name="v1", **more):
    schema = {"openAPIV3Schema": {"type": "object", "properties": properties}}
    return {"name": name, "served": True, "storage": name == "v1", "schema": schema} | more


def _thing(group, name, version="v1", **content):
    return {"apiVersion": f"{group}/{version}", "kind": "Thing", "metadata": {"name": name}} | content


def _define(group, mark, *versions, **more):
    """The steps that write a definition and wait until it is served, which a column named `mark` shows."""
    column = {"name": mark, "type": "string", "jsonPath": ".spec.a", "priority": 2}
    body = definition(group, *(each | {"additionalPrinterColumns": [column]} for each in versions), **more)
    table = "application/json;as=Table;g=meta.k8s.io;v=v1"
    return (
        Step("PATCH", f"{DEFINITIONS}/things.{group}?fieldManager=differ", body, _APPLY, until=lambda answer: True),
        *(
            Step("GET", path, accept=table, until=lambda answer: f'"{mark}"'.encode() in answer.body)
            for path in (f"/apis/{group}/{each['name']}/things?{mark}" for each in versions if each["served"])
        ),
    )


class _Kind:
    """One definition. Its first objects are stored before it has a schema, so that they break the schema."""

    def __init__(self, random, number):
        self._random = random
        self._group = group = f"k{number}.$RUN.io"
        self._path = f"/apis/{group}/v1/things"
        self._fields = {f"f{index}": random_schema(random) for index in range(_FIELDS)}
        self._fields["replicas"] = random.choice([{"type": "integer"}, {PRESERVES: True, "nullable": True}])
        subresources = random.choice([{}, {"status": {}}, {"status": {}, "scale": _SCALE}, {"scale": _SCALE}])
        self._routes = ["", "", *(f"/{name}" for name in subresources)]
        self._stored = {
            f"old{index}": {name: random_value(random, self._fields[name], 0) for name in names}
            for index, names in enumerate(random.sample(list(self._fields), 4) for _ in range(_STORED))
        }
        whole = {"type": "object", "properties": self._fields}
        self._given = (
            *_define(group, "open", version({"spec": _OPEN, "status": _OPEN})),
            *(
                Step("PATCH", f"{self._path}/{name}?fieldManager=old", _thing(group, name, spec=it, status=it), _APPLY)
                for name, it in self._stored.items()
            ),
            *_define(group, "strict", version({"spec": whole, "status": whole}, subresources=subresources)),
        )

    def _case(self, steps, cleanup=()):
        return Case(tuple(steps), self._given, cleanup, (Step("DELETE", f"{DEFINITIONS}/things.{self._group}"),))

    def _about(self, field):
        return "#" + json.dumps({field: self._fields[field]})

    def _value(self, field, mishaps=0.06):
        return {field: random_value(self._random, self._fields[field], mishaps)}

    def create(self):
        field = self._random.choice(list(self._fields))
        validation = self._random.choice(["Warn", "Warn", "Strict"])
        path = f"{self._path}?dryRun=All&fieldManager=differ&fieldValidation={validation}{self._about(field)}"
        body = _thing(self._group, "a", spec=self._value(field))
        if self._random.random() < 0.02:
            body["metadata"]["finalizers"] = [self._random.choice(["a", "a.io", "a.io/b", "orphan", "kubernetes"])]
        return self._case([Step("POST", path, body)])

    def ratchet(self):
        name = self._random.choice(list(self._stored))
        field = self._random.choice(list(self._stored[name]))
        [value], old = self._value(field).values(), self._stored[name][field]
        if isinstance(old, list) and isinstance(value, list):
            value = old + value[:1]
        part, route = self._random.choice(["spec", "status"]), self._random.choice(self._routes).replace("/scale", "")
        path = f"{self._path}/{name}{route}?dryRun=All&fieldManager=differ{self._about(field)} was {json.dumps(old)}"
        return self._case([Step("PATCH", path, {part: {field: value}}, _MERGE)])

    def sequence(self):
        field, path = self._random.choice(list(self._fields)), f"{self._path}/$ID"
        first = Step("POST", f"{self._path}?fieldManager=a{self._about(field)}", _thing(self._group, "$ID", spec={}))
        steps = [
            first,
            *(self._write(path, field) for _ in range(5)),
            Step("GET", path + self._random.choice(self._routes)),
        ]
        return self._case(steps, (Step("DELETE", path),))

    def _write(self, path, field):
        random, route = self._random, self._random.choice(self._routes)
        path = f"{path}{route}?fieldManager={random.choice('abc')}"
        if route == "/scale":
            scale = random.choice([{"spec": {"replicas": each}} for each in (0, 2, -1)] + [{}])
            if random.random() < 0.8:
                return Step("PATCH", path, scale, _MERGE)
            header = {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "$ID"}}
            return Step("PATCH", path + random.choice(["", "&force=true"]), header | scale, _APPLY)
        parts, mishaps = random.choice([["spec"], ["status"], ["spec", "status"]]), random.choice([0, 0, 0, 0.1])
        content = {part: self._value(field, mishaps) if random.random() < 0.9 else {} for part in parts}
        if random.random() < 0.2:
            content["spec"] = self._value("replicas", 0)
        body = _thing(self._group, "$ID", **content)
        match random.choice(["update", "merge", "json", "apply", "apply"]):
            case "update":
                return Step("PUT", path, body | {"metadata": {"name": "$ID", "resourceVersion": "$RV"}})
            case "merge":
                return Step("PATCH", path, content, _MERGE)
            case "json":
                operations = [{"op": "add", "path": f"/{part}", "value": value} for part, value in content.items()]
                return Step("PATCH", path, operations, _JSON_PATCH)
        return Step("PATCH", path + random.choice(["", "&force=true"]) + self._about(field), body, _APPLY)


def _across(random):
    """Several managers write one object in three versions, which differ in a few fields and defaults."""
    group, text = "across.$RUN.io", {"type": "string"}
    shared = {"a": text, "o": {"type": "object", "properties": {"a": text}}, "replicas": {"type": "integer"}}
    own = {"v1": {"b": text}, "v2": {"b": text | {"default": "v2"}}, "v3": {"c": text}}
    schemas = {name: {"type": "object", "properties": shared | fields} for name, fields in own.items()}
    subresources = {"status": {}, "scale": _SCALE}
    versions = [version({"spec": it, "status": it}, name, subresources=subresources) for name, it in schemas.items()]
    steps = []
    for index in range(5):
        name, route = random.choice(["v1", "v1", "v2", "v2", "v3"]), random.choice(["", "", "/status"]) * bool(index)
        path = f"/apis/{group}/{name}/things/$ID{route}?fieldManager={random.choice('ab')}"
        content = {"status" if route else "spec": random_value(random, schemas[name], 0)}
        if index and random.random() < 0.3:
            steps.append(Step("PATCH", path, content, _MERGE))
        else:
            path += random.choice(["", "&force=true"])
            steps.append(Step("PATCH", path, _thing(group, "$ID", name, **content), _APPLY))
    cleanup, undo = Step("DELETE", f"/apis/{group}/v1/things/$ID"), Step("DELETE", f"{DEFINITIONS}/things.{group}")
    return Case(tuple(steps), _define(group, "across", *versions), (cleanup,), (undo,))


def _converted(random, conversion):
    """Several managers write one object in two versions, through a webhook that may insist on having a spec."""
    group, steps = "converted.$RUN.io", []
    own = {"v1": {"size": {"type": "integer"}}, "v2": {"length": {"type": "integer"}}}
    own["v2"]["unit"] = {"type": "string", "default": "cm"}
    schemas = {name: {"type": "object", "properties": {"note": {"type": "string"}} | it} for name, it in own.items()}
    versions = [version({"spec": it}, name) for name, it in schemas.items()]
    thing = random.choice(["$ID", f"$ID{INSISTING}"])
    for index in range(5):
        name = random.choice(list(schemas))
        path = f"/apis/{group}/{name}/things/{thing}?fieldManager={random.choice('ab')}"
        content = {"spec": random_value(random, schemas[name], 0)} if random.random() < 0.9 else {}
        if index and random.random() < 0.3:
            steps.append(Step("PATCH", path, content, _MERGE))
        else:
            body = _thing(group, thing, name, **content)
            steps.append(Step("PATCH", path + random.choice(["", "&force=true"]), body, _APPLY))
    given = _define(group, "converted", *versions, conversion=conversion)
    cleanup = Step("DELETE", f"/apis/{group}/v1/things/{thing}")
    return Case(tuple(steps), given, (cleanup,), (Step("DELETE", f"{DEFINITIONS}/things.{group}"),))


def _definitions(random):
    only = version({"spec": random_schema(random)}, subresources=random.choice([{}, {"status": {}}]))
    for _ in range(random.choice([0, 1, 1, 1, 2])):
        only["schema"] = {"openAPIV3Schema": damaged(random, only["schema"]["openAPIV3Schema"])}
    if random.random() < 0.1:
        paths = [".spec", ".spec.a", ".spec.b", ".spec['a']", ".spec.", "spec", ".metadata.name", ".kind", ""]
        only["selectableFields"] = [{"jsonPath": each} for each in random.choices(paths, k=2)]
    return Case((Step("POST", f"{DEFINITIONS}?dryRun=All&fieldManager=differ", definition("dry.$RUN.io", only)),))


def _costs(random):
    body = definition("dry.$RUN.io", version({"spec": costly_schema(random)}))
    return Case((Step("POST", f"{DEFINITIONS}?dryRun=All&fieldManager=differ", body),))


def _versions(random):
    """A definition whose versions come and go, while objects are written and read in each."""
    group, steps, stored = "$ID.io", [], set()
    for mark in ("first", "second", "third"):
        storage = random.choice(["v1", "v2", "v3"])
        stored.add(storage)
        names = sorted({*stored, random.choice(["v1", "v2", "v3"])})
        versions = []
        for name in names:
            fields = {each: {"type": "string", "default": name} for each in random.sample("abc", 2)}
            more = {"storage": name == storage, "served": name == names[-1] or random.random() < 0.8}
            more["deprecated"] = random.random() < 0.2
            versions.append(version({"spec": {"type": "object", "properties": fields}}, name, **more))
        steps += _define(group, mark, *versions)
        for name in random.choices([each["name"] for each in versions if each["served"]], k=3):
            path, spec = f"/apis/{group}/{name}/things/a", {random.choice("abc"): mark}
            steps += [
                Step("GET", path),
                Step("PATCH", f"{path}?fieldManager={name}", {"spec": spec}, _MERGE)
                if mark != "first"
                else Step("PATCH", f"{path}?fieldManager={name}", _thing(group, "a", name, spec={}), _APPLY),
            ]
    return Case(tuple(steps), cleanup=(Step("DELETE", f"{DEFINITIONS}/things.{group}"),))


def cases(random, only, conversion):
    weights = {"definitions": 100, "costs": 40, "create": 200, "ratchet": 80, "sequence": 20, "across": 8}
    weights |= {"converted": 5, "versions": 1}
    families = [name for name in weights if re.search(only, name)]
    for number in count() if families else ():
        kind = _Kind(random, number)
        makers = {"definitions": lambda: _definitions(random), "versions": lambda: _versions(random)}
        makers |= {"costs": lambda: _costs(random), "across": lambda: _across(random)}
        makers |= {"converted": lambda: _converted(random, conversion)}
        makers |= {"create": kind.create, "ratchet": kind.ratchet, "sequence": kind.sequence}
        for name in random.choices(families, [weights[each] for each in families], k=_CASES_A_DEFINITION):
            yield makers[name]()


@asynccontextmanager
async def generating(random, only):
    with TemporaryDirectory() as folder:
        async with conversion_webhook(Path(folder)) as converter:
            yield cases(random, only, converter.conversion)
