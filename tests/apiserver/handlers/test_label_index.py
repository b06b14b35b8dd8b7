"""A list by label is served from an index, and must be what a scan gives."""

from random import Random

from minikube_py.api import with_metadata
from minikube_py.api.types.core_v1 import ConfigMap
from tests.support.samples import config_map, namespace


async def test_a_list_by_label_is_right_after_any_writes_and_compactions(server, client):
    random, model = Random(1), {}
    await client.create(namespace("shop"))
    for step in range(500):
        key = random.choice(["default", "shop"]), f"c{random.randrange(8)}"
        labels = {name: random.choice("xy") for name in random.sample([f"k{each}" for each in range(20)], 10)}
        made = with_metadata(config_map(key[1]), namespace=key[0], labels=labels)
        if key in model and random.random() < 0.5:
            await client.delete(ConfigMap, key[1], key[0])
            del model[key]
        else:
            await client.write("update" if key in model else "create", made)
            model[key] = labels
        if step % 70 == 0:
            await server.storage.compact(server.storage.revision)

        label, where = f"k{random.randrange(random.choice([2, 20]))}", random.choice(["", "default", "shop"])
        found = await client.list(ConfigMap, where, label_selector=f"{label}=x,k19!=y", limit=random.choice([0, 50]))
        wanted = (key for key, has in model.items() if has.get(label) == "x" and has.get("k19") != "y")
        assert [each.key for each in found.items] == sorted(key for key in wanted if where in ("", key[0]))
