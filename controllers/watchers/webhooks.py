"""Calls a Runbook's webhook. Wherever a value is put, it is escaped for that place."""

import re
import ssl
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from msgspec import Raw

from minikube_py.api import encode
from minikube_py.api.addons.watchers_v1 import FINAL, INITIAL, Interception, Webhook
from minikube_py.api.rules.addresses import is_simulated_host
from minikube_py.api.rules.watchers import runbook_of

ANSWER_SECONDS = 10

_REFERENCE = re.compile(r"\$\((\w+)\)")
_STRING_OR_REFERENCE = re.compile(rf'"(?:[^"\\]|\\.)*+"|{_REFERENCE.pattern}')


class Outcome(NamedTuple):
    message: str  # It holds nothing of the URL, the headers or the reply, where secrets may be.
    has_succeeded: bool = False
    may_retry: bool = False


async def call(
    webhook: Webhook, interception: Interception, values: Mapping[str, str], secrets: Mapping[str, str]
) -> Outcome:
    import aiohttp

    known = {INITIAL: "null", FINAL: "null", **values, **secrets}
    url = _expand(webhook.url, known, lambda name: known[name] if name in secrets else quote(known[name], safe=""))
    is_json = not webhook.body or webhook.body.lstrip().startswith(("{", "["))
    headers = {
        "content-type": "application/json" if is_json else "text/plain; charset=utf-8",
        "user-agent": "mkp",
        **{name.lower(): _expand(value, known, known.__getitem__) for name, value in webhook.headers.items()},
        "idempotency-key": f"{interception.metadata.uid}-{interception.spec.reruns}",
    }
    if unfit := [name for name, value in headers.items() if not value.isprintable()]:
        return Outcome(f"the header {unfit[0]} would hold a character that is not printable")
    body = _body(webhook.body, headers["content-type"], known) if webhook.body else _default_body(interception, known)
    try:
        if is_simulated_host(urlsplit(url).hostname or ""):
            return Outcome("the webhook's host is a simulated address, which is never dialled")
        bundle = webhook.ca_bundle.decode("ascii", errors="ignore")
        trust = ssl.create_default_context(cadata=bundle) if bundle else True
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=ANSWER_SECONDS)) as session,
            session.post(url, data=body, headers=headers, allow_redirects=False, ssl=trust) as reply,
        ):
            code = reply.status
    except aiohttp.ClientConnectorCertificateError:
        return Outcome("the webhook's certificate is not trusted, or not for its host: `caBundle` names whom to trust")
    except (aiohttp.NonHttpUrlClientError, aiohttp.InvalidURL):  # The URL may be a secret, so it is not quoted.
        return Outcome("the webhook's `url`, with its variables filled in, is not an http:// or https:// address")
    except ValueError as error:
        return Outcome(f"the webhook cannot be called: {type(error).__name__}")
    except (aiohttp.ClientError, OSError) as error:
        return Outcome(f"the webhook did not answer: {_in_words(error)}", may_retry=True)
    return Outcome(f"the webhook answered {code}", 200 <= code < 300, code in (408, 429) or code >= 500)


def _in_words(error: Exception) -> str:
    """Why a call failed. The error's own text would quote the URL."""
    import aiohttp

    causes: dict[type[Exception], str] = {
        TimeoutError: f"it was silent for {ANSWER_SECONDS} seconds",
        ssl.SSLError: "TLS could not be set up",
        aiohttp.ClientConnectorError: "its host is unknown, or takes no connection on that port",
        aiohttp.ServerDisconnectedError: "it closed the connection",
    }
    return next((words for kind, words in causes.items() if isinstance(error, kind)), type(error).__name__)


def _expand(text: str, known: Mapping[str, str], escape: Callable[[str], str]) -> str:
    """Replaces each `$(NAME)`. A name that is not known stays as it is written."""
    return _REFERENCE.sub(lambda found: escape(found[1]) if found[1] in known else found[0], text)


def _body(template: str, content_type: str, known: Mapping[str, str]) -> bytes:
    def as_json(name: str) -> str:
        return known[name] if name in (INITIAL, FINAL) else encode(known[name]).decode()

    def in_json(found: re.Match[str]) -> str:
        return _expand(found[0], known, as_json if found[1] else lambda name: encode(known[name]).decode()[1:-1])

    if "json" in content_type:
        return _STRING_OR_REFERENCE.sub(in_json, template).encode()
    is_form = "x-www-form-urlencoded" in content_type
    return _expand(template, known, lambda name: quote(known[name], safe="") if is_form else known[name]).encode()


def _default_body(interception: Interception, known: Mapping[str, str]) -> bytes:
    spec = interception.spec
    return encode(
        {
            "interception": interception.metadata.name,
            "watcher": spec.watcher,
            "cluster": spec.cluster,
            "namespace": spec.namespace,
            "object": spec.object,
            "action": spec.action,
            "time": spec.time,
            "parameters": runbook_of(interception).parameters,
            "initialManifest": Raw(known[INITIAL]),
            "finalManifest": Raw(known[FINAL]),
        }
    )
