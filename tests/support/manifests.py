"""Manifests as text, and the way from text to a plan."""

from minikube_py.actions.apply import carry_out, plan
from minikube_py.actions.manifests.checks import checked, locate
from minikube_py.actions.manifests.documents import parse_manifests
from minikube_py.client.discovery import Discovery

WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app: web}
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: nginx:1.27
          resources:
            requests: {cpu: 10m}
"""


def config_map(name, data="{a: b}", metadata=""):
    return f"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, {metadata}}}\ndata: {data}\n"


def namespace(name, metadata=""):
    return f"---\napiVersion: v1\nkind: Namespace\nmetadata: {{name: {name}, {metadata}}}\n"


async def planned(client, text):
    manifests = checked(parse_manifests(text.encode(), "web.yaml"))
    return await plan(client, locate(manifests, await Discovery.load(client), client.namespace))


async def applied(client, text):
    return await carry_out(client, await planned(client, text))
