"""Planted mistakes: each is found once, at its line, on the manifest that the user wrote."""

import pytest

from tests.support.checking import (
    APART,
    HERE,
    MOUNTS_DATA,
    assert_finds,
    claim,
    cron_job,
    custom,
    definition,
    env_from,
    job,
    manifest,
    rights,
    service,
    sh,
    workload,
)

SETTINGS = manifest("ConfigMap", "settings", "data: {log-level: info}")
WEB = "error: Deployment/web: "


def key_of(kind, name, key):
    reference = f"    {kind}KeyRef:\n      name: {name}\n      key: {key}"
    return "env:\n- {name: A, value: b}\n- name: B\n  valueFrom:\n" + reference


def ingress(name, port):
    body = f"""
    spec:
      rules:
      - http:
          paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {name}
                port:
                  number: {port}
    """
    return manifest("Ingress", "web", body, version="networking.k8s.io/v1")


def autoscaler(target, metrics=""):
    body = f"""
    spec:
      maxReplicas: 5
      scaleTargetRef:
        apiVersion: apps/v1
        kind: Deployment
        name: {target}
      metrics:{metrics}
      - {{type: Resource, resource: {{name: cpu, target: {{type: Utilization, averageUtilization: 70}}}}}}
    """
    return manifest("HorizontalPodAutoscaler", "web", body, version="autoscaling/v2")


def quota(hard):
    return manifest("ResourceQuota", "team", f"spec: {{hard: {hard}}}")


def binding(namespace):
    body = f"""
    roleRef: {{kind: ClusterRole, name: view}}
    subjects:
    - kind: ServiceAccount
      name: web
      namespace: {namespace}
    """
    return manifest("ClusterRoleBinding", "web", body, version="rbac.authorization.k8s.io/v1")


HTTP = "ports: [{name: http, containerPort: 80}, {name: admin, containerPort: 81}]"
CLAIM_TEMPLATE = """
volumeClaimTemplates:
- metadata: {name: data}
  spec:
    accessModes: [ReadWriteOnce]
    resources: {requests: {storage: 1Gi}}
    storageClassName: fast-ssd  # here
"""
RESTRICTED = manifest("Namespace", "shop", meta="labels: {pod-security.kubernetes.io/enforce: baseline}")
VOLUME = (
    "spec: {storageClassName: manual, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /d}}"
)

MISTAKES = {
    "a missing Secret": (
        [workload(container=key_of("secret", "db-login" + HERE, "password")), service()],
        WEB + 'its pods wait for the Secret "db-login", which nothing creates',
    ),
    "a misspelt ConfigMap": (
        [SETTINGS, workload(container=env_from("configMap", "setings", HERE))],
        WEB + 'did you mean "settings"',
    ),
    "a missing key": (
        [SETTINGS, workload(container=key_of("configMap", "settings", "log_level" + HERE))],
        WEB + "no such key",
    ),
    "a missing volume source": (
        [
            workload(
                container="volumeMounts: [{name: tls, mountPath: /tls}]",
                pod="volumes:\n- {name: a, emptyDir: {}}\n- name: tls\n  secret:\n    secretName: tls  # here",
            )
        ],
        WEB + 'Secret "tls"',
    ),
    "a ConfigMap in another namespace": (
        [
            manifest("ConfigMap", "settings", meta="namespace: kube-public"),
            workload(container=env_from("configMap", "settings", HERE)),
        ],
        WEB + 'is in the namespace "kube-public"',
    ),
    "a missing claim": (
        [workload(pod="volumes:\n- name: data\n  persistentVolumeClaim:\n    claimName: data  # here")],
        WEB + 'PersistentVolumeClaim "data"',
    ),
    "a missing ServiceAccount": (
        [workload(pod="serviceAccountName: web  # here"), service()],
        WEB + 'ServiceAccount "web"',
    ),
    "a missing PriorityClass": ([workload(pod="priorityClassName: high  # here")], WEB + 'PriorityClass "high"'),
    "a missing namespace": (
        [workload(meta="namespace: shop  # here"), service(meta="namespace: shop")],
        WEB + 'namespace "shop", which nothing creates',
    ),
    "a missing StorageClass": (
        [claim("storageClassName: fast-ssd  # here"), workload(pod=MOUNTS_DATA)],
        'error: PersistentVolumeClaim/data: StorageClass "fast-ssd"',
    ),
    "a claim template's class": (
        [workload(kind="StatefulSet", spec=CLAIM_TEMPLATE)],
        'error: StatefulSet/web: its claim "data" is unbound',
    ),
    "a volume that is too small": (
        [manifest("PersistentVolume", "disk", VOLUME), claim("storageClassName: manual", size="5Gi  # here")],
        "error: PersistentVolumeClaim/data: too small",
    ),
    "a Service's selector": ([workload(), service(selector="app: wep  # here")], "error: Service/web: matches no pod"),
    "a Service's port name": (
        [workload(), service(ports="- port: 80\n  targetPort: http  # here")],
        'error: Service/web: target port "http"',
    ),
    "a Service's port number": (
        [workload(container="ports: [{containerPort: 3000}]"), service(ports="- port: 80\n  targetPort: 8080  # here")],
        "warning: Service/web: declare only 3000",
    ),
    "a node port out of range": (
        [workload(), service(ports="- port: 80\n  nodePort: 8080  # here", spec="type: NodePort")],
        "error: Service/web: not in the valid range",
    ),
    "an Ingress's Service": ([workload(), service(), ingress("site" + HERE, 80)], 'error: Ingress/web: Service "site"'),
    "an Ingress's port": ([workload(), service(), ingress("web", "8080" + HERE)], "error: Ingress/web: has only 80"),
    "an autoscaler's target": (
        [workload(), autoscaler("site" + HERE)],
        "error: HorizontalPodAutoscaler/web: not found",
    ),
    "an autoscaler without requests": (
        [workload(), autoscaler("web", HERE)],
        "error: HorizontalPodAutoscaler/web: missing request",
    ),
    "cores for millicores": (
        [workload(container="resources:\n  requests:\n    memory: 1Gi\n    cpu: 500  # here")],
        WEB + "Insufficient cpu",
    ),
    "a request above its limit": (
        [workload(container="resources:\n  limits: {cpu: 1}\n  requests: {cpu: 2}  # here"), service()],
        WEB + "must be less than or equal",
    ),
    "a label that no node has": (
        [workload(pod="nodeSelector:\n  disk: ssd  # here")],
        WEB + "lacks the label disk=ssd",
    ),
    "more replicas than nodes": ([workload(spec="replicas: 4", pod=APART.format(HERE))], WEB + "anti-affinity"),
    "a host port": (
        [workload(spec="replicas: 4", container="ports:\n- containerPort: 80\n  hostPort: 80  # here")],
        WEB + "free ports",
    ),
    "a quota": ([quota("{pods: '2'}"), workload(spec="replicas: 3  # here")], WEB + "exceeded quota"),
    "a security standard": (
        [RESTRICTED, workload(meta="namespace: shop", container="securityContext: {privileged: true}  # here")],
        WEB + "violates PodSecurity",
    ),
    "an image's name": ([workload(image="Shop/Web:1  # here")], WEB + "invalid image name"),
    "a probe's port": (
        [workload(container="readinessProbe:\n  httpGet:\n    path: /\n    port: http  # here")],
        WEB + 'no port named "http"',
    ),
    "root with runAsNonRoot": (
        [workload(container="securityContext:\n  runAsNonRoot: true\n  runAsUser: 0  # here")],
        WEB + "non-root",
    ),
    "a mount without a volume": (
        [workload(container="volumeMounts:\n- mountPath: /d\n  name: data  # here")],
        WEB + "Not found",
    ),
    "a command that ends": ([workload(container=sh("echo $GREETING", HERE))], WEB + "crash loop"),
    "a late crash": ([workload(container=sh("sleep 20; exit 1", HERE))], WEB + "exited with code 1"),
    "a Job that fails": ([job(container=sh("exit 3", HERE))], "error: Job/migrate: exited with code 3"),
    "a CronJob's Secret": (
        [cron_job(container=env_from("secret", "mail", HERE))],
        'error: CronJob/report: Secret "mail"',
    ),
    "a Job that runs out of time for want of a Secret": (
        [job(spec="activeDeadlineSeconds: 30", container=env_from("secret", "mail", HERE))],
        'error: Job/migrate: Secret "mail"',
    ),
    "a bare pod's ServiceAccount": (
        [manifest("Pod", "web", "spec:\n  containers: [{name: a, image: b}]\n  serviceAccountName: web  # here")],
        'error: Pod/web: ServiceAccount "web"',
    ),
    "a limit above the LimitRange": (
        [
            manifest("LimitRange", "team", "spec: {limits: [{type: Container, max: {memory: 1Gi}}]}"),
            workload(container="resources:\n  limits:\n    memory: 2Gi  # here"),
        ],
        WEB + "maximum memory",
    ),
    "a StatefulSet's Service": (
        [workload(kind="StatefulSet", spec="serviceName: db  # here"), service(spec="clusterIP: None")],
        "warning: StatefulSet/web: no DNS names",
    ),
    "a schedule": ([cron_job("'0 25 * * *'  # here")], "error: CronJob/report: spec.schedule"),
    "an unknown field": ([workload(spec="replica: 2  # here"), service()], WEB + 'did you mean "replicas"'),
    "a number for a string": (
        [workload(container="env:\n- name: A\n  value: 1  # here"), service()],
        WEB + "in quotes",
    ),
    "a removed API": (
        [workload().replace("apps/v1", "extensions/v1beta1  # here"), service()],
        WEB + "removed from extensions/v1beta1",
    ),
    "a deprecated API": ([manifest("Endpoints", "db", version="v1  # here")], "warning: Endpoints/db: deprecated"),
    "a Secret that is not base64": (
        [manifest("Secret", "db", "data:\n  password: hunter2!  # here"), workload(container=env_from("secret", "db"))],
        "error: Secret/db: base64",
    ),
    "a misspelt namespace, and what is left behind in the right one": (
        [SETTINGS, workload(meta="namespace: defualt  # here", container=env_from("configMap", "settings")), service()],
        WEB + 'did you mean "default"',
    ),
    "a Service in another namespace": (
        [workload(), service(selector="app: web  # here", meta="namespace: kube-public")],
        'error: Service/web: Deployment/web has those labels, but is in the namespace "default"',
    ),
    "a selector beside a controller that makes pods": (
        [
            rights("web", "create", "pods"),
            workload(pod="serviceAccountName: web"),
            service(selector="app: site  # here"),
        ],
        "error: Service/web: has app=web)",
    ),
    "a protocol": (
        [workload(container=HTTP), service(ports="- port: 80\n  targetPort: http\n  protocol: UDP  # here")],
        "error: Service/web: TCP in its pods, and UDP here",
    ),
    "one port name of two": (
        [
            workload(container=HTTP),
            service(ports="- {name: admin, port: 81}\n- {name: http, port: 80, targetPort: web}  # here"),
        ],
        'error: Service/web: target port "web"',
    ),
    "a subject's namespace": (
        [manifest("ServiceAccount", "web"), binding("kube-system  # here")],
        'warning: ClusterRoleBinding/web: is in the namespace "default"',
    ),
    "an autoscaler's kind": (
        [workload(kind="StatefulSet"), autoscaler("web").replace("kind: Deployment", "kind: Deployment  # here")],
        "error: HorizontalPodAutoscaler/web: which is a StatefulSet",
    ),
    "an autoscaler's misspelt target": (
        [workload(), autoscaler("webb" + HERE)],
        'error: HorizontalPodAutoscaler/web: did you mean "web"',
    ),
    "a slip in the name of the Secret that a Job makes": (
        [
            rights("certs", "create", "secrets"),
            job(pod="serviceAccountName: certs", container="args: [--secret=web-admission]"),
            workload(container=env_from("secret", "web-admision", HERE)),
        ],
        WEB + "which nothing creates",
    ),
    "a subPath": (
        [
            SETTINGS,
            workload(
                container="volumeMounts:\n- name: a\n  mountPath: /level\n  subPath: log_level  # here",
                pod="volumes: [{name: a, configMap: {name: settings}}]",
            ),
        ],
        'warning: Deployment/web: did you mean "log-level"',
    ),
    "a disk for pods on two nodes": (
        [claim().replace("Once]", "Once]  # here"), workload(pod=MOUNTS_DATA + APART.format(""))],
        "warning: PersistentVolumeClaim/data: several nodes",
    ),
    "a block device that is mounted": (
        [
            claim("volumeMode: Block"),
            workload(spec="", pod=MOUNTS_DATA, container="volumeMounts: [{name: data, mountPath: /d}]  # here"),
        ],
        WEB + "volumeMode Block",
    ),
    "a quota on storage": (
        [quota("{requests.storage: 1Gi}"), claim(size="2Gi  # here")],
        "error: PersistentVolumeClaim/data: exceeded quota",
    ),
    "memory without a unit": (
        [workload(container="resources:\n  limits:\n    memory: 512  # here")],
        WEB + "512 bytes",
    ),
    "one field of a security context": (
        [
            RESTRICTED,
            workload(meta="namespace: shop", container="securityContext:\n  runAsUser: 1\n  privileged: true  # here"),
        ],
        WEB + "violates PodSecurity",
    ),
    "a custom object's field": (
        [
            definition("Cache", spec="{type: object, properties: {size: {type: integer}}}"),
            custom("Cache", "a", "{size: x}  # here"),
        ],
        "error: Cache/a: spec.size",
    ),
}


@pytest.mark.parametrize(("documents", "expected"), MISTAKES.values(), ids=list(MISTAKES))
def test_a_mistake_is_found_once_at_its_line(documents, expected):
    assert_finds(documents, expected)


@pytest.mark.parametrize(
    ("first", "phrase"),
    [({"pod": "serviceAccountName: web  # here"}, "ServiceAccount"), ({"pod": "dnsPolicy: Fast  # here"}, "dnsPolicy")],
)
def test_a_mistake_that_keeps_pods_from_being_made_hides_no_other(first, phrase):
    web = workload(image="Shop/Web  # here", container=env_from("secret", "db", HERE), **first)

    assert_finds([web], WEB + "invalid image name", WEB + 'Secret "db"', WEB + phrase)


def test_all_mistakes_come_in_one_run_even_after_a_syntax_error():
    documents = [
        manifest("ConfigMap", "settings", "data:\n  a: b: c  # here"),
        workload(container=env_from("configMap", "settings")),
        workload("api", spec="replica: 2  # here", container=env_from("secret", "api", HERE)),
        service(selector="app: site  # here"),
    ]
    expected = (
        "error: : ",
        "error: Deployment/api: unknown",
        "error: Deployment/api: Secret",
        "error: Service/web: no pod",
    )

    assert_finds(documents, *expected)
