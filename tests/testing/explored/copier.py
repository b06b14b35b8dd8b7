"""An operator as a program, with only the standard library so that it starts quickly. It makes a Secret for each order.

With the argument `careless` it marks the order first. It exits at any error, and counts on being restarted.
"""

import base64
import json
import os
import re
import ssl
import sys
from pathlib import Path
from urllib.request import Request, urlopen

config = dict(re.findall(r"([\w-]+): (\S+)", Path(os.environ["KUBECONFIG"]).read_text()))
tls = ssl.create_default_context(cadata=base64.b64decode(config["certificate-authority-data"]).decode())


def call(path, body=None, method=None):
    headers = {"Authorization": f"Bearer {config['token']}", "Content-Type": "application/json"}
    url = f"{config['server']}/api/v1/namespaces/default/{path}"
    return urlopen(Request(url, body and json.dumps(body).encode(), headers, method=method), context=tls)


print("watching for orders")
for line in call("configmaps?watch=true&fieldSelector=metadata.name=order"):
    order = json.loads(line)["object"]
    if not order.get("data"):
        if "careless" in sys.argv:
            order = json.load(call("configmaps/order", order | {"data": {"done": "yes"}}, "PUT"))
        if not json.load(call("secrets"))["items"]:
            call("secrets", {"metadata": {"generateName": "parcel-"}})
        call("configmaps/order", order | {"data": {"done": "yes"}}, "PUT")
