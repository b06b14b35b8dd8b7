"""Reads the syntax tree that the library hands out, a `cel.expr` protobuf message."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from google.protobuf.any_pb2 import Any as Envelope
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

Node = Any

# The fields that are read, as `number:name:type`. A `*` marks a repeated one.
_MESSAGES = {
    "ParsedExpr": "2:root:Expr",
    "CheckedExpr": "3:types:TypeEntry* 4:root:Expr",
    "TypeEntry": "1:id:int64 2:type:Type",
    "Type": "9:message:string",
    "Expr": "2:id:int64 3:constant:Constant 4:name:Name 5:select:Select 6:call:Call 7:list:List 8:map:Map 9:loop:Loop",
    "Constant": "1:null:int32 2:bool:bool 3:int:int64 4:uint:uint64 5:double:double 6:string:string 7:bytes:bytes",
    "Name": "1:text:string",
    "Select": "1:operand:Expr 2:field:string 3:tests_presence:bool",
    "Call": "1:target:Expr 2:function:string 3:arguments:Expr*",
    "List": "1:items:Expr* 2:optional_indices:int32*",
    "Map": "1:message:string 2:entries:Entry*",
    "Entry": "3:key:Expr 4:value:Expr 5:is_optional:bool",
    "Loop": "1:variable:string 2:range:Expr 3:accumulator:string 4:start:Expr 5:condition:Expr 6:step:Expr "
    "7:result:Expr 8:second_variable:string",
}


@cache
def _pool() -> DescriptorPool:
    file = FileDescriptorProto(name="tree.proto", package="cel.expr")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, field_name, kind in (each.split(":") for each in fields.split()):
            label = Field.LABEL_REPEATED if kind.endswith("*") else Field.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=int(number), label=label)
            if (kind := kind.rstrip("*")) in _MESSAGES:
                field.type, field.type_name = Field.TYPE_MESSAGE, f".cel.expr.{kind}"
            else:
                field.type = getattr(Field, f"TYPE_{kind.upper()}")
    pool = DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return pool


def read_tree(serialized: bytes) -> Node:
    envelope = Envelope.FromString(serialized)
    return GetMessageClass(_pool().FindMessageTypeByName(envelope.TypeName())).FromString(envelope.value)


def descendants(node: Node) -> Iterator[Node]:
    for _, value in node.ListFields():
        if isinstance(value, str | bytes | int | float):
            continue
        for child in (value,) if isinstance(value, Message) else value:
            if isinstance(child, Message):
                yield child
                yield from descendants(child)
