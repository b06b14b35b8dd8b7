"""Runs `mkp check` in this process, and builds the manifests for it. A line that ends in `# here` is at fault."""

import json
from textwrap import dedent, indent

from click.testing import CliRunner

from minikube_py.cli import main


def run(*args, input=None):
    return CliRunner().invoke(main, ["check", *map(str, args)], input=input, catch_exceptions=False)


def findings(*documents, args=()):
    result = run("-f", "-", "-o", "json", *args, input=joined(*documents))
    assert result.exit_code in (0, 1), result.output
    found = json.loads(result.stdout)["findings"]
    assert result.exit_code == any(each["severity"] == "error" for each in found)
    return found


def assert_finds(documents, *expected, args=()):
    """The findings are these and no others, one at each marked line. Each is given as `severity: object: phrase`."""
    found = findings(*documents, args=args)
    marked = [at for at, line in enumerate(joined(*documents).splitlines(), 1) if line.endswith("# here")]
    assert [each["line"] for each in found] == marked, found
    for each, wanted in zip(found, expected, strict=True):
        severity, name, phrase = wanted.split(": ", 2)
        assert (each["severity"], each["object"]) == (severity, name) and phrase in each["message"], each


def joined(*documents):
    return "---\n".join(map(block, documents))


def saved(path, *documents):
    path.write_text(joined(*documents))
    return path


def block(text, depth=0):
    return indent(dedent(text).strip("\n").rstrip(" ") + "\n", " " * depth) if text else ""


def manifest(kind, name, body="", *, version="v1", meta=""):
    return f"apiVersion: {version}\nkind: {kind}\nmetadata:\n  name: {name}\n{block(meta, 2)}{block(body)}"


def pod_spec(container="", pod="", image="nginx:1.27"):
    return f"containers:\n- name: main\n  image: {image}\n{block(container, 2)}{block(pod)}"


def workload(name="web", *, kind="Deployment", spec="replicas: 2", meta="", **fields):
    head = f"spec:\n{block(spec, 2)}  selector: {{matchLabels: {{app: {name}}}}}\n"
    template = f"  template:\n    metadata: {{labels: {{app: {name}}}}}\n    spec:\n{block(pod_spec(**fields), 6)}"
    return manifest(kind, name, head + template, version="apps/v1", meta=meta)


def job(name="migrate", *, spec="", meta="", restart="Never", pod="", **fields):
    inner = pod_spec(pod=f"restartPolicy: {restart}\n{block(pod)}", **fields)
    body = f"spec:\n{block(spec, 2)}  template:\n    spec:\n{block(inner, 6)}"
    return manifest("Job", name, body, version="batch/v1", meta=meta)


def cron_job(schedule="'0 3 1 1 *'", spec="", **fields):
    template = block(job(**fields).partition("\nspec:\n")[2], 6)
    body = f"spec:\n  schedule: {schedule}\n{block(spec, 2)}  jobTemplate:\n    spec:\n{template}"
    return manifest("CronJob", "report", body, version="batch/v1")


def service(name="web", selector="app: web", ports="- port: 80", spec="", meta=""):
    body = f"spec:\n  selector:\n{block(selector, 4)}  ports:\n{block(ports, 2)}{block(spec, 2)}"
    return manifest("Service", name, body, meta=meta)


def claim(spec="", size="1Gi", name="data"):
    body = f"spec:\n  accessModes: [ReadWriteOnce]\n  resources:\n    requests:\n      storage: {size}\n"
    return manifest("PersistentVolumeClaim", name, body + block(spec, 2))


def budget(limit, name="web", app="web"):
    body = f"spec:\n  selector: {{matchLabels: {{app: {app}}}}}\n  {limit}"
    return manifest("PodDisruptionBudget", name, body, version="policy/v1")


def custom(kind, name, spec, version="example.com/v1"):
    return manifest(kind, name, f"spec: {spec}", version=version)


def definition(kind, group="example.com", spec="{type: object, x-kubernetes-preserve-unknown-fields: true}", more=""):
    body = f"""
    spec:
      group: {group}
      scope: Namespaced
      names: {{kind: {kind}, plural: {kind.lower()}s}}
      versions:
      - name: v1
        served: true
        storage: true
        schema: {{openAPIV3Schema: {{type: object, properties: {{spec: {spec}}}}}}}
    """
    name = f"{kind.lower()}s.{group}"
    return manifest("CustomResourceDefinition", name, block(body) + block(more, 2), version="apiextensions.k8s.io/v1")


def rights(account, verb, resource):
    """A ServiceAccount that may do that."""
    rbac = "rbac.authorization.k8s.io/v1"
    binding = f"roleRef: {{kind: Role, name: {account}}}\nsubjects: [{{kind: ServiceAccount, name: {account}}}]"
    return joined(
        manifest("ServiceAccount", account),
        manifest(
            "Role", account, f"rules: [{{apiGroups: [''], verbs: [{verb}], resources: [{resource}]}}]", version=rbac
        ),
        manifest("RoleBinding", account, binding, version=rbac),
    )


def env_from(kind, name, mark=""):
    return f"envFrom:\n- {kind}Ref:\n    name: {name}{mark}"


def sh(script, mark=""):
    return f"command: {json.dumps(['sh', '-c', script])}{mark}"


HERE = "  # here"
APART = """
affinity:
  podAntiAffinity:{}
    requiredDuringSchedulingIgnoredDuringExecution:
    - {{topologyKey: kubernetes.io/hostname, labelSelector: {{matchLabels: {{app: web}}}}}}
"""
MOUNTS_DATA = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
