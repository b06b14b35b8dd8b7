"""HTTP as it is on the wire, with no Kubernetes client to tidy a request or to interpret an answer."""

import json
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import aiohttp
from yarl import URL

from minikube_py.client.credentials import Credentials

TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io"
METADATA = "application/json;as=PartialObjectMetadata;v=v1;g=meta.k8s.io"
METADATA_LIST = "application/json;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io"
MERGE = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
APPLY = "application/apply-patch+yaml"


class Answer(NamedTuple):
    code: int
    headers: Any
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def outcome(self):
        """The code and the reason of a Status."""
        return self.code, self.json.get("reason")

    @property
    def causes(self):
        return sorted((each.get("field"), each["reason"]) for each in self.json["details"]["causes"])

    @property
    def warnings(self):
        return self.headers.getall("Warning", [])

    @property
    def events(self):
        return [json.loads(line) for line in self.body.splitlines()]


class RawHttp:
    def __init__(self, session, server, credential):
        self._session, self._server, self._credential = session, server, credential

    def open(self, method, target, body=None, *, accept=None, content_type=None, headers=None):
        """A body that is a dict or a list is sent as JSON. No Content-Type is sent unless one is given."""
        token = self._credential.token
        sent = {"Accept": accept, "Content-Type": content_type, "Authorization": token and f"Bearer {token}"}
        return self._session.request(
            method,
            URL(self._server + target, encoded=True),
            data=json.dumps(body).encode() if isinstance(body, dict | list) else body,
            headers={name: value for name, value in sent.items() if value} | (headers or {}),
            ssl=self._credential.tls,
            allow_redirects=False,
        )

    async def __call__(self, method, target, body=None, **options):
        async with self.open(method, target, body, **options) as reply:
            return Answer(reply.status, reply.headers, await reply.read())

    async def get(self, target, **options):
        return await self("GET", target, **options)


async def next_event(reply):
    return json.loads(await reply.content.readline())


@asynccontextmanager
async def raw_http(connection):
    async with aiohttp.ClientSession(
        skip_auto_headers=["Accept", "Accept-Encoding", "Content-Type"], timeout=aiohttp.ClientTimeout(60)
    ) as session:
        yield RawHttp(session, connection.server, await Credentials(connection).current())


def labelled(name, **fields):
    """A body that `labelSelector=mine` finds, unlike the objects that every namespace is given."""
    return {"metadata": {"name": name, "labels": {"mine": "yes"}}, **fields}


def names(listed):
    return [each["metadata"]["name"] for each in listed["items"]]
