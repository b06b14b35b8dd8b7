"""The public surface, one fact a line. `python -m tests.surface.surface` writes it to pinned.txt."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import click
import msgspec.inspect
import pytest
from google.protobuf.descriptor_pb2 import FieldDescriptorProto

from minikube_py.api.rpc import mkp_pb2
from minikube_py.apiserver.server import ApiServer
from minikube_py.cli import main
from minikube_py.testing import plugin

PINNED = Path(__file__).with_name("pinned.txt")
PACKAGES = ("api", "client", "runtime", "testing")
_PROTOCOLS = ("__init__", "__call__", "__enter__", "__aenter__", "__iter__", "__len__", "__getitem__", "__contains__")


def surface():
    return sorted({*_commands(main, "mkp"), *_python(), *_proto(), *_kinds(), *_routes(), *_pytest()})


def _commands(command, path):
    yield f"cli {path}"
    for each in command.params:
        names = "/".join([*each.opts, *each.secondary_opts])
        if isinstance(each, click.Argument):
            place = [other for other in command.params if isinstance(other, click.Argument)].index(each) + 1
            names = f"argument {place}"
        facts = {
            "flag": getattr(each, "is_flag", False),
            "required": each.required,
            "many": each.multiple or each.nargs != 1,
        }
        yield " ".join([f"cli {path}: {names}", *(fact for fact, holds in facts.items() if holds)])
        yield from (f"cli {path}: {names} = {choice}" for choice in getattr(each.type, "choices", ()))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _commands(command.get_command(context, name), f"{path} {name}")


def _python():
    for package in PACKAGES:
        module = import_module(f"minikube_py.{package}")
        for name in module.__all__:
            value, path = getattr(module, name), f"python {package}.{name}"
            yield path + (_signature(value) if inspect.isfunction(value) else "")
            if inspect.isclass(value) and value.__module__.startswith("minikube_py"):
                yield from _members(value, path)


def _members(cls, path):
    """What it inherits from another public class is listed there."""
    yield from (f"{path} is a {base.__name__}" for base in cls.__bases__ if _is_public(base))
    for owner in cls.__mro__:
        if owner is not cls and (_is_public(owner) or not owner.__module__.startswith("minikube_py")):
            break
        yield from (f"{path}.{name}" for name in inspect.get_annotations(owner) if not name.startswith("_"))
        for name, member in vars(owner).items():
            function = getattr(member, "__func__", member)
            if inspect.isfunction(function) and function.__module__.startswith("minikube_py"):
                if not name.startswith("_") or name in _PROTOCOLS:
                    yield f"{path}.{name}{_signature(function)}"
            elif not name.startswith("_"):
                yield f"{path}.{name}"


def _is_public(cls):
    return any(vars(import_module(f"minikube_py.{package}")).get(cls.__name__) is cls for package in PACKAGES)


def _signature(function):
    """Without annotations, whose spelling differs from one Python to the next."""
    parameters = inspect.signature(function).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
    return re.sub(r"<[^>]*>", "...", str(bare)) + " async" * is_async


def _proto():
    for service in mkp_pb2.DESCRIPTOR.services_by_name.values():
        for method in service.methods:
            takes = "stream " * method.client_streaming + method.input_type.name
            gives = "stream " * method.server_streaming + method.output_type.name
            yield f"proto {method.full_name}({takes}) returns ({gives})"
    for message in mkp_pb2.DESCRIPTOR.message_types_by_name.values():
        for field in message.fields:
            kind = field.message_type.name if field.message_type else FieldDescriptorProto.Type.Name(field.type)
            label = "repeated " if field.is_repeated else "optional " if field.has_presence else ""
            yield f"proto {field.full_name} = {field.number}: {label}{kind.removeprefix('TYPE_').lower()}"


def _kinds():
    for strategy in ApiServer.in_memory().catalog.within("mkp.local/v1"):
        resource = strategy.resource
        path = f"kind {resource.api_version} {resource.kind}"
        yield f"{path}: {resource.plural}, {'namespaced' if resource.namespaced else 'cluster-scoped'}"
        yield from (f"{path}: subresource {name}" for name in strategy.routes if name)
        yield from _fields(msgspec.inspect.type_info(strategy.type), path)


def _fields(info, path):
    """Kubernetes' own types are named, and not entered."""
    match info:
        case msgspec.inspect.StructType() if info.cls.__module__.startswith("minikube_py.api.addons"):
            for field in info.fields:
                yield from _fields(field.type, f"{path}.{field.encode_name}")
        case msgspec.inspect.UnionType():
            for each in info.types:
                yield from _fields(each, path)
        case msgspec.inspect.CollectionType():
            yield from _fields(info.item_type, f"{path}[]")
        case msgspec.inspect.DictType():
            yield from _fields(info.value_type, f"{path}{{}}")
        case msgspec.inspect.Metadata():
            yield from _fields(info.type, path)
        case msgspec.inspect.NoneType():
            pass
        case _:
            yield f"{path}: {getattr(info, 'cls', type(info)).__name__.removesuffix('Type')}"


def _routes():
    paths = ApiServer.in_memory().paths
    yield from (f"route GET /{each}" for each in paths.handlers)
    yield from (f"route POST /{each}" for each in paths.actions)


def _pytest():
    parser = pytest.Parser(_ispytest=True)
    plugin.pytest_addoption(parser)
    yield from (f"pytest option {name}" for option in parser.getgroup("mkp").options for name in option.names())
    yield from (f"pytest setting {name}" for name in parser._inidict)
    yield from (f"pytest fixture {name}" for name, value in vars(plugin).items() if type(value) is _FIXTURE)


_FIXTURE = type(pytest.fixture(lambda: None))

if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in surface()))
