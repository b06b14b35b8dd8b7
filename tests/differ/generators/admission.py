"""Pods, workloads, claims and Services under the built-in admission plugins. Nearly all are dry runs.

Each namespace serves many cases, with its own Pod Security labels, LimitRange, quota and ServiceAccount. `only` is
matched against the families of cases: `pod`, `workload`, `claim`, `service`, `change` and `relabel`.
"""

import re
from contextlib import asynccontextmanager
from itertools import count

from minikube_py.api.messages import PATCH_TYPES
from tests.differ.cases import Case, Step, namespace
from tests.differ.generators._choices import Choices

SHARE = 8
_CASES_A_NAMESPACE = 40
_DRY = "?dryRun=All&fieldManager=differ"
_CLASS = "$RUN-class"
_LEVELS = "pod-security.kubernetes.io"
_POD = {"containers": [{"name": "a", "image": "a"}]}
_AMOUNTS = {
    "cpu": ["0", "50m", "100m", "500m", "1", "1500m", "2"],
    "memory": ["0", "64Mi", "100M", "512Mi", "1Gi", "1.5Gi"],
    "ephemeral-storage": ["1Gi", "2Gi"],
    "a.io/gpu": ["1", "2"],
}
_SIZES = ["1Mi", "1Gi", "5Gi", "10G"]
_HARD = {
    **{prefix + name: some for prefix in ("", "requests.", "limits.") for name, some in list(_AMOUNTS.items())[:3]},
    **dict.fromkeys(("pods", "count/pods", "requests.a.io/gpu", "count/deployments.apps"), ("0", "1", "9")),
    **dict.fromkeys(("services", "services.nodeports", "services.loadbalancers"), ("0", "1", "9")),
    **dict.fromkeys(("requests.storage", f"{_CLASS}.storageclass.storage.k8s.io/requests.storage"), _SIZES),
    **dict.fromkeys(("persistentvolumeclaims", f"{_CLASS}.storageclass.storage.k8s.io/persistentvolumeclaims"), "09"),
}
_PROFILES = [{"type": "RuntimeDefault"}, {"type": "Unconfined"}, {"type": "Localhost", "localhostProfile": "a"}]
_VOLUMES = [
    {"emptyDir": {}},
    {"hostPath": {"path": "/a"}},
    {"nfs": {"server": "a", "path": "/a"}},
    {"secret": {"secretName": "a"}},
    {"csi": {"driver": "a.io"}},
    {"gitRepo": {"repository": "a"}},
]
_CLASSES = {
    "/apis/scheduling.k8s.io/v1/priorityclasses": {"value": 7, "preemptionPolicy": "Never"},
    "/apis/storage.k8s.io/v1/storageclasses": {"provisioner": "a.io/a"},
    "/apis/node.k8s.io/v1/runtimeclasses": {
        "handler": "a",
        "overhead": {"podFixed": {"cpu": "100m"}},
        "scheduling": {"nodeSelector": {"a": "1"}, "tolerations": [{"key": "a", "operator": "Exists"}]},
    },
}


class Manifests(Choices):
    def amounts(self, chance=0.5):
        odds = {"cpu": chance, "memory": chance}
        return {name: self.one(*some) for name, some in _AMOUNTS.items() if self.happens(odds.get(name, 0.05))}

    def resources(self):
        """Mostly valid: where both are given, the request is within the limit."""
        limits, requests = self.amounts(), self.amounts()
        for name in filter(requests.__contains__, limits):
            requests[name], limits[name] = sorted((requests[name], limits[name]), key=_AMOUNTS[name].index)
        return self.some(0.8, limits=limits, requests=requests)

    def security(self):
        return self.some(
            0.1,
            runAsUser=self.one(0, 1),
            runAsNonRoot=self.one(True, False),
            seccompProfile=self.one(*_PROFILES),
            appArmorProfile=self.one(*_PROFILES),
            seLinuxOptions=self.some(0.4, type=self.one("container_t", "container_engine_t", "a"), user="a", role="b"),
            windowsOptions={"hostProcess": False},
        )

    def container(self, name):
        drop = self.one(["ALL"], ["all"], ["KILL"])
        safe = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}} if self.happens(0.6) else {}
        security = self.security() | self.some(
            0.08,
            privileged=self.one(True, False),
            allowPrivilegeEscalation=True,
            procMount=self.one("Default", "Unmasked"),
            capabilities={"drop": drop, "add": self.several("NET_BIND_SERVICE", "CHOWN", "SYS_ADMIN", "NET_RAW")},
        )
        probe = {self.one("httpGet", "tcpSocket"): {"port": 80} | self.some(host=self.one("a", "b"))}
        mount = {"name": "v0", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
        return {"name": name, "image": "a", "resources": self.resources(), "securityContext": safe | security} | (
            self.some(0.05, ports=[{"containerPort": 80, "hostPort": self.one(0, 80)}], livenessProbe=probe)
            | self.some(0.02, volumeMounts=[mount])
        )

    def template(self):
        safe = {"runAsNonRoot": True, "seccompProfile": _PROFILES[0]} if self.happens(0.6) else {}
        names = ("kernel.shm_rmid_forced", "net.ipv4.tcp_rmem", "net.ipv4.ip_local_reserved_ports", "kernel.msgmax")
        security = safe | self.security() | self.some(0.05, sysctls=[{"name": self.one(*names), "value": "1"}])
        init = [self.container(f"i{n}") | self.some(0.3, restartPolicy="Always") for n in range(self.one(0, 0, 1, 2))]
        spec = {"containers": list(map(self.container, "ab"[: self.one(1, 2)])), "initContainers": init}
        term = {"topologyKey": "a", "labelSelector": {}} | self.some(namespaces=["a"])
        spec |= {"securityContext": security} | self.some(
            0.2,
            volumes=[{"name": f"v{n}"} | self.one(*_VOLUMES) for n in range(self.one(1, 2))],
            priorityClassName=self.one(_CLASS, _CLASS, "system-node-critical", "absent"),
            activeDeadlineSeconds=9,
        )
        spec |= self.some(
            0.05,
            **{name: self.happens(0.8) for name in ("hostNetwork", "hostPID", "hostIPC", "hostUsers")},
            os={"name": self.one("linux", "windows")},
            resources=self.resources(),
            priority=self.one(0, 7),
            preemptionPolicy=self.one("Never", "PreemptLowerPriority"),
            runtimeClassName=self.one(_CLASS, _CLASS, "absent"),
            nodeSelector={"a": self.one("1", "2")},
            tolerations=[self.some(key=self.one("a", "node.kubernetes.io/not-ready")) | {"operator": "Exists"}],
            affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}},
            automountServiceAccountToken=self.one(True, False),
            imagePullSecrets=[{"name": self.one("a", "b")}],
        )
        annotations = self.some(
            0.04, **{"container.apparmor.security.beta.kubernetes.io/a": self.one("unconfined", "runtime/default")}
        )
        return {"metadata": {"labels": {"a": "a"}, "annotations": annotations}, "spec": spec}

    def limit_range(self):
        bounds = ("min", "defaultRequest", "default", "max")
        item = {"type": "Container"}
        for name in ("cpu", "memory"):
            amounts = sorted((self.one(*_AMOUNTS[name][1:]) for _ in bounds), key=_AMOUNTS[name].index)
            for bound, amount in self.some(0.4, **dict(zip(bounds, amounts, strict=True))).items():
                item.setdefault(bound, {})[name] = amount
        item |= self.some(0.3, maxLimitRequestRatio={"cpu": self.one("1", "2")} if "min" not in item else {})
        of_pods = {"type": "Pod", self.one("min", "max"): self.amounts()}
        of_claims = {"type": "PersistentVolumeClaim", "max": {"storage": self.one(*_SIZES[1:])}}
        return {"limits": [item, *self.several(of_pods), of_claims | self.some(min={"storage": "1Gi"})]}

    def quota(self):
        scope = self.one("Terminating", "NotTerminating", "NotBestEffort", "PriorityClass", "CrossNamespacePodAffinity")
        if self.happens(0.7):
            return {"hard": self.some(0.15, **{name: self.one(*some) for name, some in _HARD.items()})}
        operator = self.one("In", "NotIn", "Exists", "DoesNotExist") if scope == "PriorityClass" else "Exists"
        term = {"scopeName": scope, "operator": operator} | ({"values": [_CLASS]} if "In" in operator else {})
        hard = self.some(**{name: self.one(*_HARD[name]) for name in ("pods", "cpu", "limits.memory")})
        return {"hard": hard, "scopeSelector": {"matchExpressions": [term]}}

    def levels(self):
        labels = {}
        for mode in self.several("enforce", "warn", "audit"):
            key, version = f"{_LEVELS}/{mode}", self.one("latest", "v1.0", "v1.21", "v1.24", "v1.30")
            labels |= {key: self.one("privileged", "baseline", "restricted")} | self.some(**{f"{key}-version": version})
        return labels


def _claim(size):
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}


def _until(said, path, fields):
    return Step("POST", path + _DRY, {"metadata": {"name": "a"}} | fields, until=lambda answer: said in answer.body)


def _classes():
    """The steps that make one class of each kind, and those that remove them."""
    return (
        *namespace("$RUN-admission"),
        *(Step("POST", path, {"metadata": {"name": _CLASS}} | fields) for path, fields in _CLASSES.items()),
        _until(
            b'"priority":7', "/api/v1/namespaces/$RUN-admission/pods", {"spec": _POD | {"priorityClassName": _CLASS}}
        ),
    ), tuple(Step("DELETE", f"{path}/{_CLASS}") for path in _CLASSES)


class _Namespace:
    """Its pod is stored first, so that it may break the rules that come after."""

    def __init__(self, make, number):
        self._make, self._name = make, f"$RUN-admission-{number}"
        self._path = path = f"/api/v1/namespaces/{self._name}"
        given, self._undo = _classes()
        account = make.some(0.3, automountServiceAccountToken=False, imagePullSecrets=[{"name": "a"}])
        self._given = (
            *given,
            *(Step("POST", "/api/v1/namespaces", {"metadata": {"name": self._name + each}}) for each in ("", "-last")),
            Step("POST", f"{path}/serviceaccounts", {"metadata": {"name": "default"}} | account),
            *self._quotas(),
            Step("POST", f"{path}/pods", self._pod("stored")),
            *self._levels(),
            *(self._limit_range() if make.happens(0.5) else ()),
        )

    # Each of these ends with a request that is refused once Kubernetes' caches have caught up.

    def _quotas(self):
        for name, spec in (self._make.some(a=self._make.quota()) | {"last": {"hard": {"secrets": "0"}}}).items():
            status = {"hard": spec["hard"], "used": dict.fromkeys(spec["hard"], "0")}
            yield Step("POST", f"{self._path}/resourcequotas", {"metadata": {"name": name}, "spec": spec})
            yield self._patch(f"{self._path}/resourcequotas/{name}/status", {"status": status})
        yield _until(b"exceeded quota", f"{self._path}/secrets", {})

    def _levels(self):
        yield self._patch(self._path, {"metadata": {"labels": self._make.levels()}})
        yield Step("POST", f"{self._path}-last/serviceaccounts", {"metadata": {"name": "default"}})
        yield self._patch(f"{self._path}-last", {"metadata": {"labels": {f"{_LEVELS}/enforce": "restricted"}}})
        yield _until(b"violates PodSecurity", f"{self._path}-last/pods", {"spec": _POD})

    def _limit_range(self):
        yield Step("POST", f"{self._path}/limitranges", {"metadata": {"name": "a"}, "spec": self._make.limit_range()})
        yield _until(b"maximum storage", f"{self._path}/persistentvolumeclaims", {"spec": _claim("1Ti")})

    def case(self, family):
        return Case((getattr(self, family)(),), self._given, undo_given=self._undo, compares_messages=True)

    def _patch(self, path, body):
        return Step("PATCH", path, body, PATCH_TYPES["strategic"])

    def _pod(self, name):
        pod = self._make.template()
        return pod | {"metadata": pod["metadata"] | {"name": name}}

    def pod(self):
        return Step("POST", f"{self._path}/pods{_DRY}", self._pod("a"))

    def workload(self):
        spec = {"selector": {"matchLabels": {"a": "a"}}, "template": self._make.template()}
        path = f"/apis/apps/v1/namespaces/{self._name}/{self._make.one('deployments', 'daemonsets')}{_DRY}"
        return Step("POST", path, {"metadata": {"name": "a"}, "spec": spec})

    def claim(self):
        spec = _claim(self._make.one(*_SIZES)) | self._make.some(storageClassName=self._make.one(_CLASS, ""))
        return Step("POST", f"{self._path}/persistentvolumeclaims{_DRY}", {"metadata": {"name": "a"}, "spec": spec})

    def service(self):
        ports = [{"name": f"p{port}", "port": port} for port in range(1, self._make.one(2, 3))]
        spec = {"type": self._make.one("ClusterIP", "NodePort", "LoadBalancer"), "ports": ports}
        spec |= self._make.some(0.2, allocateLoadBalancerNodePorts=False)
        return Step("POST", f"{self._path}/services{_DRY}", {"metadata": {"name": "a"}, "spec": spec})

    def change(self):
        debugger = {name: each for name, each in self._make.container("e").items() if name != "resources"}
        route, body = self._make.one(
            ("", {"metadata": {"labels": {"b": "b"}}}),
            ("", {"spec": {"containers": [{"name": "a", "image": "b"}]}}),
            ("", {"spec": {"activeDeadlineSeconds": 5}}),
            ("/ephemeralcontainers", {"spec": {"ephemeralContainers": [debugger]}}),
            ("/resize", {"spec": {"containers": [{"name": "a", "resources": self._make.resources()}]}}),
        )
        return self._patch(f"{self._path}/pods/stored{route}{_DRY}", body)

    def relabel(self):
        return self._patch(self._path + _DRY, {"metadata": {"labels": self._make.levels()}})


def cases(random, only):
    weights = {"pod": 20, "workload": 3, "claim": 2, "service": 2, "change": 6, "relabel": 2}
    families = [name for name in weights if re.search(only, name)]
    for number in count() if families else ():
        place = _Namespace(Manifests(random), number)
        yield from map(place.case, random.choices(families, [weights[each] for each in families], k=_CASES_A_NAMESPACE))


@asynccontextmanager
async def generating(random, only):
    yield cases(random, only)
