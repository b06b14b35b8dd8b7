"""Workloads of plain requests and watches, which the API server answers alone."""

import asyncio
from base64 import b64encode
from collections import Counter

from bench.observe import expect
from bench.wide.https import Watch
from bench.wide.trial import Trial

MERGE = "application/merge-patch+json"
APPLY = "application/apply-patch+yaml"
_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


async def config_maps(trial: Trial) -> None:
    api, path, names = trial.api, trial.path("configmaps"), trial.names(trial.count(100))
    await trial.time(f"Create {len(names):,} ConfigMaps", api.creates(path, [trial.config_map(n) for n in names]))
    expect("ConfigMaps", await api.count(f"{path}?fieldSelector=metadata.name!=kube-root-ca.crt"), len(names))

    asked = trial.random.choices(names, k=4 * len(names))
    answers = await trial.time(f"Get {len(asked):,} ConfigMaps", [api.request("GET", f"{path}/{n}") for n in asked])
    found = [each.json() for each in answers]
    expect("right answers", sum(a["metadata"]["name"] == b for a, b in zip(found, asked, strict=True)), len(asked))

    updates = [api.request("PUT", f"{path}/{name}", trial.config_map(name, updated="yes")) for name in names]
    await trial.time(f"Update {len(names):,} ConfigMaps", updates)
    expect("updated ConfigMaps", await api.count(f"{path}?labelSelector=updated"), len(names))

    await trial.time(f"Delete {len(names):,} ConfigMaps", [api.request("DELETE", f"{path}/{n}") for n in names])
    expect("ConfigMaps left", await api.count(f"{path}?labelSelector=updated"), 0)


async def secrets(trial: Trial) -> None:
    path, names = trial.path("secrets"), trial.names(trial.count(30))
    values = [b64encode(trial.random.randbytes(trial.random.randint(20_000, 80_000))).decode() for _ in names]
    manifests = [{"metadata": {"name": n}, "data": {"release": v}} for n, v in zip(names, values, strict=True)]
    answers = await trial.time(f"Create {len(names):,} Secrets of 50 kB", trial.api.creates(path, manifests))
    kept = sum(answer.json()["data"]["release"] == value for answer, value in zip(answers, values, strict=True))
    expect("whole Secrets", kept, len(names))


async def patches(trial: Trial) -> None:
    """Of Deployments that are paused and have no pods, so that their controller has little to add."""
    api, path, names = trial.api, trial.path("deployments"), trial.names(trial.count(20))
    manifests = {name: trial.workload("Deployment", name, replicas=0, paused=True) for name in names}

    async def patch_all(title: str, content_type: str, bodies: list[object], generation: int) -> None:
        pairs = zip(names, bodies, strict=True)
        requests = [api.request("PATCH", f"{path}/{n}?fieldManager=bench", body, content_type) for n, body in pairs]
        answers = await trial.time(f"{title} {len(names):,} Deployments", requests)
        changed = sum(each.json()["metadata"]["generation"] == generation for each in answers)
        expect(f"Deployments of generation {generation}", changed, len(names))

    await patch_all("Apply, to create", APPLY, list(manifests.values()), 1)
    await patch_all("Apply, with no change,", APPLY, list(manifests.values()), 1)
    for manifest in manifests.values():
        manifest["spec"]["template"]["spec"]["containers"][0]["image"] = trial.word()
    await patch_all("Apply, to change", APPLY, list(manifests.values()), 2)
    await patch_all("Merge-patch", MERGE, [{"spec": {"minReadySeconds": trial.random.randint(1, 9)}} for _ in names], 3)
    image = {"op": "replace", "path": "/spec/template/spec/containers/0/image"}
    await patch_all("JSON-patch", "application/json-patch+json", [[image | {"value": trial.word()}] for _ in names], 4)
    containers = [{"containers": [{"name": "web", "env": [{"name": "NEW", "value": trial.word()}]}]} for _ in names]
    strategic: list[object] = [{"spec": {"template": {"spec": each}}} for each in containers]
    await patch_all("Strategic-patch", "application/strategic-merge-patch+json", strategic, 5)


async def services(trial: Trial) -> None:
    manifests = [trial.service(name) for name in trial.names(trial.count(20))]
    creates = trial.api.creates(trial.path("services"), manifests)
    answers = await trial.time(f"Create {len(manifests):,} Services", creates)
    expect("addresses", len({each.json()["spec"]["clusterIP"] for each in answers}), len(manifests))


async def bound_user(trial: Trial) -> None:
    api, roles, group = trial.api, trial.names(trial.count(10)), "rbac.authorization.k8s.io"
    await api.create(trial.path("configmaps"), *map(trial.config_map, roles))
    await api.create(trial.path("serviceaccounts"), *({"metadata": {"name": name}} for name in roles))
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}
    await api.create(trial.path("roles"), *({"metadata": {"name": name}, "rules": [rule]} for name in roles))
    bindings = [
        {
            "metadata": {"name": name},
            "roleRef": {"apiGroup": group, "kind": "Role", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": trial.namespace}],
        }
        for name in roles
    ]
    await api.create(trial.path("rolebindings"), *bindings)
    gets = []
    for name in roles:
        issued = await api.call("POST", trial.path(f"serviceaccounts/{name}/token"), {"spec": {}})
        gets.append(api.request("GET", trial.path(f"configmaps/{name}"), token=issued["status"]["token"]))
        await api.until(200, gets[-1])
    await api.until(403, api.request("GET", trial.path("secrets"), token=issued["status"]["token"]))
    asked = trial.random.choices(gets, k=trial.count(300))
    await trial.time(f"{len(asked):,} gets by {len(roles):,} ServiceAccounts, each with a Role", asked)


async def discovery(trial: Trial) -> None:
    api, rounds = trial.api, trial.count(30)
    requests = [api.request("GET", path, accept=_DISCOVERY) for path in ("/api", "/apis")]
    requests += [api.request("GET", path) for path in ("/version", "/api/v1", "/apis/apps/v1")]
    answers = await trial.time(f"Discovery, {rounds:,} times", requests * rounds)
    expect("lists with Deployments", sum(b'"deployments"' in each.body for each in answers), 2 * rounds)

    rounds = trial.count(5)
    requests = [api.request("GET", f"/openapi/v3{path}") for path in ("", "/api/v1", "/apis/apps/v1")]
    await api.send(requests)  # Both sides build these when they are first asked.
    answers = await trial.time(f"OpenAPI of core and apps, {rounds:,} times", requests * rounds, 4)
    expect("documents with pods", sum(b"io.k8s.api.core.v1.PodSpec" in each.body for each in answers), 2 * rounds)


async def watches_by_name(trial: Trial) -> None:
    api, path = trial.api, trial.path("configmaps")
    busy, *others = trial.names(trial.count(100) + 1)
    await api.create(path, trial.config_map(busy))
    own, *_ = await _watches(trial, [f"fieldSelector=metadata.name={name}" for name in (busy, *others)])
    changes = [{"data": {"key": trial.word()}} for _ in range(trial.count(30))]
    requests = [api.request("PATCH", f"{path}/{busy}", each, MERGE) for each in changes]
    async with trial.timed(f"{len(changes):,} patches beside {len(others):,} watches on other names"):
        await api.send(requests, 1)
        events = await own.events(len(changes))
    expect("events", events.count(b'"MODIFIED"'), len(changes))


async def watches_by_label(trial: Trial) -> None:
    labels = trial.names(trial.count(50))
    watches = await _watches(trial, [f"labelSelector=app={label}" for label in labels])
    manifests = [trial.config_map(f"{label}-{number}", app=label) for number in range(2) for label in labels]
    creates = trial.api.creates(trial.path("configmaps"), manifests)
    async with trial.timed(f"{len(creates):,} creates under {len(labels):,} watches, each on its own label"):
        await trial.api.send(creates)
        bodies = [await each.events(2) for each in watches]
    right = sum(body.count(f'"app":"{label}"'.encode()) == 2 for body, label in zip(bodies, labels, strict=True))
    expect("watches that got their own events", right, len(labels))


async def watches_of_all(trial: Trial) -> None:
    watches = await _watches(trial, ["labelSelector=app"] * 30)
    manifests = [trial.config_map(name, app="all") for name in trial.names(trial.count(60))]
    creates = trial.api.creates(trial.path("configmaps"), manifests)
    async with trial.timed(f"{len(creates):,} creates, each sent to {len(watches)} watches"):
        await trial.api.send(creates)
        bodies = [await each.events(len(creates)) for each in watches]
    expect("events", sum(each.count(b'"ADDED"') for each in bodies), len(creates) * len(watches))


async def lists(trial: Trial) -> None:
    api, path, apps = trial.api, trial.path("configmaps"), trial.names(trial.count(100))
    labels = [trial.random.choice(apps) for _ in range(10 * len(apps))]
    await api.create(path, *(trial.config_map(f"map-{number}", app=app) for number, app in enumerate(labels)))

    asked, sizes = trial.random.choices(apps, k=trial.count(20)), Counter(labels)
    requests = [api.request("GET", f"{path}?resourceVersion=0&labelSelector=app={app}") for app in asked]
    answers = await trial.time(f"{len(asked):,} lists by label among {len(labels):,} ConfigMaps", requests, 4)
    expect("items", sum(len(each.json()["items"]) for each in answers), sum(sizes[app] for app in asked))

    pages = []
    async with trial.timed(f"List {len(labels):,} ConfigMaps in pages of 500, 3 times"):
        for _ in range(3):
            token = ""
            while True:
                [page] = await api.send([api.request("GET", f"{path}?limit=500&continue={token}")], 1)
                pages.append(page)
                if not (token := page.body.partition(b'"continue":"')[2].partition(b'"')[0].decode()):
                    break
    listed = sum("labels" in item["metadata"] for each in pages for item in each.json()["items"])
    expect("items in pages", listed, 3 * len(labels))


async def _watches(trial: Trial, selectors: list[str]) -> list[Watch]:
    path = trial.path("configmaps")
    version = (await trial.api.call("GET", f"{path}?limit=1"))["metadata"]["resourceVersion"]
    watches: list[Watch] = []
    for start in range(0, len(selectors), 50):  # More at once would overflow a listener's backlog.
        paths = (f"{path}?watch=1&{each}" for each in selectors[start : start + 50])
        watches += await asyncio.gather(*(trial.api.watch(each, version) for each in paths))
    return watches
