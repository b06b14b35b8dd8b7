"""Reads facts about the API from real Kubernetes: its OpenAPI, its discovery, and its binary."""

import json
import re
import subprocess
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto
from google.protobuf.message import DecodeError

from scripts.reference import binaries, scratch_reference

GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\xff"
GO_STRUCT_TAG = re.compile(rb'json:"([\w$-]+)((?:,\w+)*)"[ -~]{0,120}?protobuf:"\w+,(\d+),')
NOT_NULLABLE = b"\xc8\xde\x1f\x00"  # The field option (gogoproto.nullable) = false.


@dataclass
class Facts:
    schemas: dict[str, Any]  # By OpenAPI name, such as io.k8s.api.core.v1.Pod.
    resources: dict[str, list[Any]]  # Discovery, by apiVersion.
    messages: dict[str, DescriptorProto]  # By protobuf name.
    omits_empty: dict[tuple[str, int], set[bool]]  # What Go's tags say, by JSON name and field number.

    def proto_fields(self, schema: str) -> dict[str, FieldDescriptorProto]:
        """The protobuf field behind each JSON property, looking through inlined messages."""
        names = {spelling(name): name for name in self.schemas[schema].get("properties", {})}

        def walk(message: DescriptorProto) -> Iterator[tuple[str, FieldDescriptorProto]]:
            for field in message.field:
                if name := names.get(spelling(field.name)):
                    yield name, field
                elif field.type == field.TYPE_MESSAGE:
                    yield from walk(self.messages[field.type_name[1:]])

        return dict(walk(self.messages[proto_name(schema)]))


def spelling(name: str) -> str:
    """Normalizes a field name, so that JSON's `$ref` and `uid` match protobuf's `ref` and `uID`."""
    return re.sub(r"\W", "", name).lower().replace("xkubernetes", "x")


def proto_name(schema: str) -> str:
    return "k8s.io." + schema.removeprefix("io.k8s.").replace("-", "_")


def is_pointer(field: FieldDescriptorProto) -> bool:
    """Whether Go can tell this field's zero from its absence."""
    return NOT_NULLABLE not in field.options.SerializeToString()


def gather() -> Facts:
    with scratch_reference(api_only=True) as reference:

        def get(path: str) -> Any:
            kubectl = [str(binaries() / "kubectl"), f"--kubeconfig={reference.kubeconfig}"]
            return json.loads(subprocess.check_output([*kubectl, "get", "--raw", path]))

        groups = get("/apis")["groups"]
        paths = ["/api/v1", *(f"/apis/{each['groupVersion']}" for g in groups for each in g["versions"])]
        resources = {(found := get(path))["groupVersion"]: found["resources"] for path in paths}
        schemas: dict[str, Any] = {}
        for path in paths:
            schemas |= get(f"/openapi/v3{path}")["components"]["schemas"]

    binary = (binaries() / "kube-apiserver").read_bytes()
    omits_empty = defaultdict(set)
    for name, flags, number in GO_STRUCT_TAG.findall(binary):
        omits_empty[name.decode(), int(number)].add(b"omitempty" in flags)
    return Facts(dict(sorted(schemas.items())), resources, dict(_messages(binary)), omits_empty)


def _messages(binary: bytes) -> Iterator[tuple[str, DescriptorProto]]:
    for found in re.finditer(re.escape(GZIP_HEADER), binary):
        try:
            packed = binary[found.start() : found.start() + 500_000]
            file = FileDescriptorProto.FromString(zlib.decompressobj(wbits=31).decompress(packed))
        except (zlib.error, DecodeError):
            continue  # Other gzip data, or a chance match.
        for message in file.message_type:
            yield f"{file.package}.{message.name}", message
