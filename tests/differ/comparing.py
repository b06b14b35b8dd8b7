"""Compares two answers: the code, the reason, the causes, the warnings and the object, with its managedFields."""

import json
import re
from typing import NamedTuple

import yaml

ACCEPTS = "mkp accepts"  # What Kubernetes refuses. This is the worst aspect, and no known departure may have it.

_ABSENT = "(absent)"
# What each server chooses for itself.
_OWN_FIELDS = {"uid", "resourceVersion", "continue", "token"}
_OWN_TEXT = re.compile(
    r"""[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}  # A UID.
    | (?<=kube-api-access-)\w{5} | \b10\.(96|8)\.\d+\.\d+\b""",
    re.VERBOSE,
)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)T[\d:.]+Z")
_RANDOM_SUFFIX = re.compile(r'[bcdfghjklmnpqrstvwxz2456789]{5}(?=(-\w+)?")')
_WORD = re.compile(r"[^\s,;.\[\]]+")
_AGE = re.compile(r"^(\d+m)?\d+[sm]$")
_NAME_LABEL = "kubernetes.io/metadata.name"  # A namespace has its name, generated or not, there too.
_MANAGER_KEYS = ("manager", "operation", "apiVersion", "subresource")
_NODE_PORTS = range(30000, 32900)  # In a dry run Kubernetes counts on from the end of the range.
# Kubernetes quotes a composite value in Go's notation, and some by the names of its internal types.
_QUOTED_COMPOSITE = re.compile(
    r"^(Invalid value|Duplicate value|Unsupported value): (\{.*\}|\[.*\]|null)(?=: |$)", re.DOTALL
)


class Difference(NamedTuple):
    aspect: (
        str  # ACCEPTS, "mkp refuses", "code", "reason", "causes", "message", "warnings", "content type" or "object".
    )
    detail: str  # What differs, without what varies between cases that show the same fault.
    ours: object
    theirs: object

    @property
    def signature(self):
        return f"{self.aspect}: {self.detail}"


def differences(ours, theirs, today, compares_messages=False):
    """The differences of the first aspect that has any. Times on the days in `today` count as equal."""
    mine, real = _content(ours, today), _content(theirs, today)
    if (ours.code < 400) != (theirs.code < 400):
        aspect, status = (ACCEPTS, real) if ours.code < 400 else ("mkp refuses", mine)
        return [Difference(aspect, _gist(status, max(ours.code, theirs.code)), _told(ours, mine), _told(theirs, real))]
    if ours.code != theirs.code:
        return [
            Difference("code", f"{ours.code} for {_gist(real, theirs.code)}", _told(ours, mine), _told(theirs, real))
        ]
    if (types := [_media_type(each) for each in (ours, theirs)])[0] != types[1]:
        return [Difference("content type", " for ".join(types), *types)]
    found = list(_in_errors(mine, real) if ours.code >= 400 else _in_values(mine, real, ""))
    if compares_messages and ours.code >= 400 and not found and not _causes(real):
        found = list(_in_messages(_told(ours, mine), _told(theirs, real)))
    return found or list(_in_sets("warnings", *(_warnings(each, today) for each in (ours, theirs))))


def _media_type(answer):
    return answer.headers.get("Content-Type", "").partition(";")[0]


def _content(answer, today):
    """The decoded body, with a mark in place of whatever a server chooses for itself."""
    if (media_type := _media_type(answer)) == "application/json":
        events = answer.body.startswith(b'{"type":') or not answer.body  # A watch has one on each line.
        lines = answer.body.splitlines()
        return _normal([json.loads(each) for each in lines] if events else json.loads(answer.body), "", today)
    if media_type == "application/yaml":
        return _normal(yaml.load(answer.body, yaml.CBaseLoader), "", today)
    return answer.body.decode(errors="replace") if media_type.startswith("text/") else None


def _normal(value, name, today):
    if isinstance(value, dict):
        fields = {key: _normal(each, key, today) for key, each in value.items()}
        if (prefix := fields.get("generateName")) and str(fields.get("name", "")).startswith(str(prefix)[:58]):
            if (labels := fields.get("labels") or {}).get(_NAME_LABEL) == fields["name"]:
                labels[_NAME_LABEL] = fields["name"][:-5]
            fields["name"] = fields["name"][:-5]
        return fields
    if isinstance(value, list):
        items = [_normal(each, "", today) for each in value]
        if name == "managedFields":  # Their order depends on the second in which each write was made.
            return {"/".join(str(each.get(key, "")) for key in _MANAGER_KEYS): each for each in items}
        if name in ("resourceRules", "nonResourceRules"):  # Kubernetes walks the bindings in a random order.
            return sorted(items, key=lambda each: json.dumps(each, sort_keys=True))
        return (
            [_AGE.sub("(age)", each) if isinstance(each, str) else each for each in items] if name == "cells" else items
        )
    if isinstance(value, str):
        if name in _OWN_FIELDS and value:
            return "(own)"
        if "-" not in value and "10." not in value:  # Most text, which spares the searches.
            return value
        return _TIME.sub(lambda found: "(now)" if found[1] in today else found[0], _OWN_TEXT.sub("(own)", value))
    return "(own)" if name in ("nodePort", "healthCheckNodePort") and value in _NODE_PORTS else value


def _warnings(answer, today):
    return [_normal(each.removeprefix("299 - "), "", today) for each in answer.warnings]


def _causes(status):
    found = (status.get("details") or {}).get("causes") or () if isinstance(status, dict) else ()
    return [f"{each.get('field', '')}: {each.get('reason', '')}: {_cause_message(each)}" for each in found]


def _cause_message(cause):
    """Less what Kubernetes prints in Go's terms: a composite value, a diff of two, and a decoder's complaint."""
    message = cause.get("message", "").partition("\n@@")[0]
    if cause.get("field") == "patch":
        return "".join(message.partition("strict decoding error")[1:])
    if cause.get("field") == "metadata.name" or "PVC name" in message:
        message = _RANDOM_SUFFIX.sub("", message)
    return _QUOTED_COMPOSITE.sub(r"\1: (value)", message)


def _in_errors(mine, real):
    if not (isinstance(mine, dict) and isinstance(real, dict)):
        yield from _in_values(mine, real, "")
    elif mine.get("reason") != real.get("reason"):
        yield Difference("reason", f"{mine.get('reason')} for {real.get('reason')}", mine, real)
    else:
        yield from _in_sets("causes", _causes(mine), _causes(real))


def _in_messages(mine, real):
    """The order of words does not count: Kubernetes walks maps in a random order."""
    if sorted(_WORD.findall(mine)) != sorted(_WORD.findall(real)):
        yield Difference("message", _general(real), mine, real)


def _in_sets(aspect, mine, real):
    """Order and repeats do not count: Kubernetes walks maps in a random order, and validates some fields twice."""
    for word, some, others in (("missing", real, mine), ("extra", mine, real)):
        for each in sorted(set(some) - set(others)):
            yield Difference(
                aspect, f"{word} {_general(each)}", sorted(set(mine) - set(real)), sorted(set(real) - set(mine))
            )


def _in_values(mine, real, path):
    if isinstance(mine, dict) and isinstance(real, dict):
        for key in sorted(mine.keys() | real.keys()):
            yield from _in_values(mine.get(key, _ABSENT), real.get(key, _ABSENT), f"{path}.{key}")
    elif isinstance(mine, list) and isinstance(real, list) and len(mine) == len(real):
        for each, other in zip(mine, real, strict=True):
            yield from _in_values(each, other, f"{path}[]")
    elif mine != real or isinstance(mine, bool) != isinstance(real, bool):
        how = "missing" if mine is _ABSENT else "extra" if real is _ABSENT else "other"
        yield Difference("object", f"{how} {_general(path)}", mine, real)


def _told(answer, content):
    return f"{answer.code} {content.get('message', '') if isinstance(content, dict) else content}"


def _gist(status, code):
    message = status.get("message", "") if isinstance(status, dict) else ""
    return f"{code} {_general(next(iter(_causes(status)), message))}"


def _general(text):
    """The text without indexes and quoted values, and with a pod's fields named alike in every kind that has them."""
    text = re.sub(
        r"\[[^\]]*\]", "[]", re.sub(r'\\?"(?:[^"\\]|\\.)*"', '"…"', text) if not text.startswith('"') else text
    )
    text = re.sub(r"(?<=value: )-?[\d.]+", "N", re.sub(r"(initC|ephemeralC)ontainers", "containers", text))
    text = re.sub(r"\br[0-9a-f]{6}(x\d+)?", "$ID", text.partition("\n")[0])
    return re.sub(r"(spec\.jobTemplate\.)?(spec\.)?template\.(?=spec|metadata)", "", text)[:200]
