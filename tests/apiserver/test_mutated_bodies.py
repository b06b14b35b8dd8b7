"""No body, however wrong, is the server's fault. MKP_MUTATION_ROUNDS makes the run longer, and changes its seed.

A mutant that is accepted is the parent of the next, so objects grow, and reach the rules that only valid ones do.
"""

import os
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

from minikube_py.api import ApiError, encode
from minikube_py.api.encoding import yaml
from minikube_py.api.encoding.codec import parse
from minikube_py.api.encoding.conform import conform
from minikube_py.api.encoding.schema import schema_named
from minikube_py.api.messages import JSON, PROTOBUF, YAML
from minikube_py.apiserver.auth.user import ADMIN
from minikube_py.apiserver.kinds import builtin_strategies
from minikube_py.apiserver.server import ApiServer
from tests.support.arbitrary import JUNK, arbitrary, garbled, mutated, places, to_protobuf

ROUNDS = int(os.environ.get("MKP_MUTATION_ROUNDS", "1"))
MUTANTS_A_ROUND = 80
SEEDS = yaml.load_all(Path(__file__).with_name("mutation_seeds.yaml").read_bytes())[0]
DELETE_OPTIONS = schema_named("io.k8s.apimachinery.pkg.apis.meta.v1.DeleteOptions")
PATCH_TYPES = ["json", "merge", "strategic", "apply"]
# Stored, a mutant of these could name an address for the server to call.
NEVER_STORED = {"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "APIService"}

ADDRESSES = [
    pytest.param(strategy.resource, name, id=f"{strategy.resource.api_version}/{strategy.resource.plural}/{name}")
    for strategy in builtin_strategies()
    for name, endpoint in strategy.routes.items()
    if {"create", "update"} & set(endpoint.verbs) and name not in ("exec", "attach", "portforward", "proxy")
]


def seed_of(kind):
    empty = kind()
    seed = {"apiVersion": empty.api_version, "kind": empty.kind, "metadata": {"name": "a"}} | SEEDS.get(empty.kind, {})
    return conform(seed, schema_named(kind.SCHEMA))[0]


def operations(random, obj, schema):
    def path():
        holder, _, steps = random.choice(list(places(obj, schema)))
        return "".join(f"/{step}" for step in (*steps, random.choice([*map(str, holder), "-", "0", "-9", "~"])))

    names = ["add", "remove", "replace", "move", "copy", "test"]
    operation = {"op": random.choice(names), "path": path(), "from": path(), "value": random.choice(JUNK)}
    spoilt = {random.choice(list(operation)): random.choice(JUNK)} if random.random() < 0.3 else {}
    return [{"op": "replace", "path": "", "value": obj}, operation | spoilt][: random.randint(1, 2)]


def add_directive(random, patch, schema):
    holder = random.choice([each for each, _, _ in places(patch, schema) if isinstance(each, dict)])
    field = random.choice([*holder, "a"])
    name = random.choice(["$patch", "$retainKeys", f"$setElementOrder/{field}", f"$deleteFromPrimitiveList/{field}"])
    holder[name] = random.choice(["replace", "delete", list(holder), holder.get(field), random.choice(JUNK)])


def body_of(random, mutant, schema, patch_type):
    """The bytes and their media type."""
    if patch_type == "json":
        return encode(operations(random, mutant, schema)), JSON
    if patch_type == "strategic" and random.random() < 0.6:
        add_directive(random, mutant := mutated(random, mutant, schema), schema)
    if patch_type in ("", "apply") and random.random() < 0.15:
        return yaml.dump(mutant).encode(), YAML
    if not patch_type and random.random() < 0.3:
        fitted, misfits = conform(mutant, schema)
        with suppress(KeyError, ApiError):  # It no longer says what kind it is.
            if not misfits:
                return to_protobuf(fitted), PROTOBUF
    return encode(mutant), JSON


# The mistakes in a request that Kubernetes itself answers with a 500.
KUBERNETES_500S = (
    *("failed to create typed patch object", "failed to convert new object", "map: ", "strconv.ParseUint"),
    *("unknown patch type", "expected a list in", "list element types are not identical", 'no kind "'),
    *("resourceVersion should not be set", "target.name: Required value", "target.kind: Unsupported", "[target.kind: "),
    *("cannot decode DeleteOptions", "unable to find api field", "the order of the items"),
)


class Mutator:
    """Sends mutants to one address, and collects the server's faults."""

    def __init__(self, resource, subresource):
        self.random = Random(f"{resource.plural}/{subresource}/{ROUNDS}")
        self.resource, self.subresource = resource, subresource
        self.parent = None
        self.faults = {}

    async def run(self, server):
        self.server, self.strategy = server, server.catalog.serving(self.resource)
        endpoint = self.strategy.routes[self.subresource]
        kind = endpoint.type or self.strategy.type
        self.schema, self.whole = schema_named(kind.SCHEMA), seed_of(self.strategy.type)
        self.parent = self.parent or seed_of(kind) | {"metadata": self.whole["metadata"]}
        verbs = [verb for verb in ("create", "create", "update", "patch", "patch") if verb in endpoint.verbs]
        for _ in range(MUTANTS_A_ROUND):
            await self.try_one(self.random.choice(verbs))

    async def try_one(self, verb):
        random, mutant = self.random, self.mutant()
        if verb == "create" and not self.subresource:
            await self.remove()
        elif (stored := await self.ensure()) and verb == "update" and self.strategy.needs_version_to_update:
            mutant["metadata"] = stored.json()["metadata"]
        patch_type = random.choice(PATCH_TYPES) if verb == "patch" else ""
        body, media_type = body_of(random, mutant, self.schema, patch_type)
        is_intact = random.random() < 0.85
        if await self.send(
            verb,
            media_type,
            subresource=self.subresource,
            body=body if is_intact else garbled(random, body),
            patch_type=patch_type,
            field_manager=random.choice(["ann", "mkp", "kubectl", "kubectl-client-side-apply"]),
            force=patch_type == "apply" and random.random() < 0.7,
        ):
            for version in self.strategy.versions.values():
                await self.send("get", resource=version.resource, view="table")
            if is_intact and not patch_type:
                self.parent = mutant | {key: self.parent[key] for key in ("apiVersion", "kind", "metadata")}

    def mutant(self):
        mutant = self.parent
        if self.random.random() < 0.2:
            named = {key: mutant[key] for key in ("apiVersion", "kind", "metadata")}
            mutant = mutant | arbitrary(self.random, self.schema, depth=6) | named
        for _ in range(self.random.choice([1, 1, 1, 2, 4])):
            mutant = mutated(self.random, mutant, self.schema)
        return mutant

    async def ensure(self):
        return (
            await self.send("get")
            or (not self.subresource and await self.send("create", body=encode(self.parent)))
            or await self.send("create", body=encode(self.whole))
        )

    async def remove(self):
        await self.send("delete", body=encode(mutated(self.random, {}, DELETE_OPTIONS)))
        await self.send("patch", patch_type="merge", body=b'{"metadata":{"finalizers":null}}')
        await self.send("delete", body=b'{"gracePeriodSeconds":0}')

    async def send(self, verb, media_type=JSON, resource=None, **options):
        """The response, or None for a refusal."""
        request = (resource or self.resource).request(
            verb,
            name="" if verb == "create" and not options.get("subresource") else self.whole["metadata"]["name"],
            namespace="default" if self.resource.namespaced else "",
            dry_run=self.resource.kind in NEVER_STORED,
            **options,
        )
        try:
            return await self.server.handle(ADMIN, request, media_type)
        except ApiError as error:
            refusal = parse(error.to_json())
            if error.code >= 500 and not refusal["message"].startswith(KUBERNETES_500S):
                self.faults.setdefault(refusal["message"], request)
            return None


@pytest.mark.parametrize(("resource", "subresource"), ADDRESSES)
async def test_mutated_bodies_never_crash_the_server(clock, resource, subresource):
    mutator = Mutator(resource, subresource)
    for _ in range(ROUNDS):
        async with ApiServer.in_memory(clock=clock, random=Random(0)).running() as server:
            await mutator.run(server)
    assert not mutator.faults
