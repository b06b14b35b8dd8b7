"""Several managers take turns on one object: create, update, the three patches, apply, status, scale and delete.

Their manifests repeat list keys and empty objects out. `only` is matched against the kind.
"""

import re
from contextlib import asynccontextmanager

from minikube_py.api.messages import JSON, PATCH_TYPES
from tests.differ.cases import Case, Step, namespace
from tests.differ.generators._choices import Choices

SHARE = 20
_WHERE = "$RUN-sequences"
_MANAGERS = ("one", "two", "three", "kubectl")


class Manifests(Choices):
    """Random manifests from few enough choices that the managers keep meeting."""

    def items(self, make):
        items = [make() for _ in range(self.one(0, 1, 1, 2, 3))]
        if self._random.random() < 0.85:  # Otherwise a key may repeat.
            return list(
                {str(next(iter(each.values())) if isinstance(each, dict) else each): each for each in items}.values()
            )
        return items

    def texts(self):
        return self.some(a=self.one("1", "2"), b=self.one("1", "2"))

    def metadata(self):
        def owner():
            return {"uid": (name := self.one("a", "b")), "name": name, "apiVersion": "v1", "kind": "Secret"}

        rare = self.some(finalizers=self.items(lambda: self.one("a.io/a", "a.io/b")), ownerReferences=self.items(owner))
        return {"name": "$ID"} | self.some(labels=self.texts(), annotations=self.texts()) | self.some(**rare)

    def container(self):
        return {"name": self.one("web", "web", "side"), "image": self.one("a:1", "a:2")} | self.some(
            env=self.items(lambda: {"name": self.one("A", "B", "C"), "value": self.one("1", "2")}),
            ports=self.items(lambda: {"containerPort": self.one(53, 80)} | self.some(protocol=self.one("TCP", "UDP"))),
            args=self.items(lambda: self.one("x", "y")),
            resources=self.some(limits=self.some(cpu=self.one("1", "1000m", "2"), memory="1Gi")),
            securityContext=self.some(runAsUser=self.one(0, 1)),
        )

    def conditions(self):
        return self.items(lambda: {"type": self.one("A", "B"), "status": self.one("True", "False")})

    def frozen(self):
        return {"immutable": True} if self._random.random() < 0.1 else {}

    def ConfigMap(self):
        return (
            "v1",
            "configmaps",
            self.some(data=self.texts(), **self.some(binaryData=self.some(c="MQ=="))) | self.frozen(),
        )

    def Secret(self):
        return "v1", "secrets", self.some(data=self.some(a="MQ==", b="Mg=="), stringData=self.texts()) | self.frozen()

    def Service(self):
        def port():
            number = self.one(80, 443)
            return {"port": number, "name": f"p{number}"} | self.some(targetPort=self.one(8080, "web"))

        spec = {"ports": [port(), *self.items(port)][: self.one(1, 1, 2)]} | self.some(
            selector=self.texts(), type=self.one("ClusterIP", "NodePort"), sessionAffinity=self.one("None", "ClientIP")
        )
        return "v1", "services", {"spec": spec}

    def Deployment(self):
        def volume():
            return {"name": self.one("a", "b")} | self.one({"emptyDir": {}}, {"configMap": {"name": "a"}})

        pod = {"containers": self.items(self.container) or [self.container()]}
        pod |= self.some(volumes=self.items(volume), nodeSelector=self.texts())
        spec = {
            "selector": {"matchLabels": {"app": "a"}},
            "template": {"metadata": {"labels": {"app": "a"}}, "spec": pod},
        }
        strategy = self.one({}, {"type": "Recreate"}, {"rollingUpdate": {"maxSurge": 2}})
        spec |= self.some(replicas=self.one(0, 1, 3), **self.some(strategy=strategy, paused=self.one(True, False)))
        return (
            "apps/v1",
            "deployments",
            {"spec": spec, **self.some(status=self.some(replicas=2, conditions=self.conditions()))},
        )

    def Pod(self):
        spec = {"containers": [{"name": "web", "image": self.one("a:1", "a:2")}]} | self.some(
            activeDeadlineSeconds=self.one(5, 9)
        )
        return (
            "v1",
            "pods",
            {"spec": spec, **self.some(status=self.some(phase="Running", conditions=self.conditions()))},
        )


KINDS = [name for name in vars(Manifests) if name[0].isupper()]


def _with_nulls(random, value):
    if not isinstance(value, dict):
        return value
    return {
        key: None if key != "name" and random.random() < 0.06 else _with_nulls(random, each)
        for key, each in value.items()
    }


def _partial(random, value):
    """Some of a manifest, as a manager that cares for a few fields would send."""
    if not isinstance(value, dict):
        return value
    kept = ("apiVersion", "kind", "metadata", "name")
    return {key: _partial(random, each) for key, each in value.items() if key in kept or random.random() < 0.7}


def _case(random, kind):
    make = Manifests(random)
    api_version, plural, _ = getattr(make, kind)()
    collection = f"/{'api' if api_version == 'v1' else 'apis'}/{api_version}/namespaces/{_WHERE}/{plural}"
    path = f"{collection}/$ID"

    def manifest():
        return {"apiVersion": api_version, "kind": kind, "metadata": make.metadata(), **getattr(make, kind)()[2]}

    def write(method, target, body, patch_type=""):
        force = "&force=true" if patch_type == "apply" and random.random() < 0.4 else ""
        return Step(
            method, f"{target}?fieldManager={random.choice(_MANAGERS)}{force}", body, PATCH_TYPES.get(patch_type, JSON)
        )

    def change():
        target = f"{path}/status" if kind in ("Deployment", "Pod") and random.random() < 0.25 else path
        match random.choice(["apply"] * 5 + ["update", "merge", "strategic", "strategic", "json", "scale", "delete"]):
            case "update":
                return write("PUT", target, manifest())
            case "json":
                place = random.choice(
                    ["/metadata/labels", "/metadata/labels/a", "/data", "/spec/ports/0", "/spec/replicas"]
                )
                operation = {
                    "op": random.choice(["add", "remove", "replace"]),
                    "path": place,
                    "value": make.one({}, "1", 2),
                }
                return write("PATCH", target, [operation], "json")
            case "scale" if kind == "Deployment":
                scale = {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "$ID"}}
                scale |= {"spec": make.some(replicas=make.one(0, 2))}
                patch_type = make.one("", "merge", "apply")
                return write("PATCH" if patch_type else "PUT", f"{path}/scale", scale, patch_type)
            case "delete" if random.random() < 0.5:
                return Step("DELETE", path, make.some(propagationPolicy=make.one("Orphan", "Foreground", "Background")))
            case ("merge" | "strategic") as patch_type:
                return write("PATCH", target, _with_nulls(random, _partial(random, manifest())), patch_type)
        body = manifest() if random.random() < 0.5 else _partial(random, manifest())
        return write("PATCH", target, _with_nulls(random, body) if random.random() < 0.1 else body, "apply")

    first = (
        write("POST", collection, manifest()) if random.random() < 0.5 else write("PATCH", path, manifest(), "apply")
    )
    unheld = Step("PATCH", path, {"metadata": {"finalizers": None}}, PATCH_TYPES["merge"])
    # Only Services are removed, since their addresses and ports would run out.
    cleanup = (unheld, Step("DELETE", path)) if kind == "Service" else ()
    return Case((first, *(change() for _ in range(random.randint(3, 9)))), namespace(_WHERE), cleanup)


@asynccontextmanager
async def generating(random, only):
    kinds = [each for each in KINDS if re.search(only, each)]
    yield iter(lambda: _case(random, random.choice(kinds)) if kinds else None, None)
