"""An HTTP server to run in a real pod: a mirror, a webhook and an extension API server. It prints its port.

With the variable PAIR it speaks TLS, and with CLIENT_CA it also demands a client certificate.
"""

import base64
import json
import os
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

GROUP = "/apis/toys.example.com/v1"
TOYS = {"name": "toys", "kind": "Toy", "namespaced": True, "verbs": ["get", "list", "watch", "delete"]}
toys = {"ball": {"name": "ball", "namespace": "playroom", "uid": "1", "resourceVersion": "900000"}}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        pass

    def answer(self):
        body, path = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.path.partition("?")[0]
        if "Upgrade" in self.headers:
            self.reply(101, b"", Connection="Upgrade", Upgrade=self.headers["Upgrade"])
            self.wfile.write(self.rfile.readline().upper())
            self.close_connection = True
        elif path == "/body":
            self.reply(200, body)
        elif path == "/moved":
            self.reply(302, b"", Location="/there?a=b")
        elif path == "/broken":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\n")
            self.close_connection = True
        elif path == "/review":
            self.reply(200, reviewed(json.loads(body)))
        elif path == GROUP:
            self.reply(200, {"kind": "APIResourceList", "groupVersion": "toys.example.com/v1", "resources": [TOYS]})
        elif path.startswith(GROUP) and "/toys" in path.removeprefix(GROUP):
            self.serve_toys(path)
        else:
            self.reply(200, {"method": self.command, "path": self.path, "headers": self.headers.items()})

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def serve_toys(self, path):
        header = {"apiVersion": "toys.example.com/v1", "kind": "Toy"}
        is_elsewhere = "/namespaces/" in path and "/playroom/" not in path
        items = [] if is_elsewhere else [header | {"metadata": each} for each in toys.values()]
        if "watch=" in self.path:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n")
            self.rfile.read()
        elif self.command == "DELETE":
            for each in items:
                print("deleted", toys.pop(each["metadata"]["name"])["name"], flush=True)
            self.reply(200, {"apiVersion": "v1", "kind": "Status", "status": "Success"})
        else:
            metadata = {"resourceVersion": os.environ.get("LIST_VERSION", "900000")}
            self.reply(200, header | {"kind": "ToyList", "metadata": metadata, "items": items})

    def reply(self, code, body, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(code)
        for name, value in ({"Content-Type": "application/json", "Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def reviewed(review):
    """Labels an admitted object with the pod's name, or converts objects by changing their version."""
    request = review.pop("request")
    if review["kind"] == "ConversionReview":
        objects = [each | {"apiVersion": request["desiredAPIVersion"], "seen": True} for each in request["objects"]]
        response = {"result": {"status": "Success"}, "convertedObjects": objects}
    else:
        patch = json.dumps([{"op": "add", "path": "/metadata/labels", "value": {"by": os.environ["HOSTNAME"]}}])
        response = {"allowed": True, "patchType": "JSONPatch", "patch": base64.b64encode(patch.encode()).decode()}
    return review | {"response": response | {"uid": request["uid"]}}


def main():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if "PAIR" in os.environ:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        (pair := Path.home() / "pair.pem").write_text(os.environ["PAIR"])
        tls.load_cert_chain(pair)
        if "CLIENT_CA" in os.environ:
            tls.load_verify_locations(cadata=os.environ["CLIENT_CA"])
            tls.verify_mode, tls.verify_flags = ssl.CERT_REQUIRED, ssl.VERIFY_X509_STRICT
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
