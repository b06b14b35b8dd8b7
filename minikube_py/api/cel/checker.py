"""The type checker."""

from collections.abc import Mapping

from minikube_py.api.cel.errors import CompileError, Mistake
from minikube_py.api.cel.library import DECLARED
from minikube_py.api.cel.tree import Call, Constant, List, Loop, Map, Name, Node, Select, qualified_name
from minikube_py.api.cel.types import ANY, BOOL, DYN, ERROR, INT, Inference, Type, more_general, optional_of, parse_type
from minikube_py.api.cel.values import type_name

MOST_NODES = 200_000  # Each `optMap` doubles the nodes of its target.

_NAMED = "bool bytes double int uint string null_type type timestamp duration list<dyn> map<dyn,dyn> optional_type"
TYPE_CONSTANTS = {
    name: Type("type", (kind,))
    for kind in map(parse_type, [*_NAMED.split(), "net.IP", "net.CIDR", "google.protobuf.Empty"])
    for name in (kind.name, kind.runtime_name)
}


class Checker:
    """Gives each node of a tree its type, and each call its overloads, and collects the mistakes."""

    def __init__(self, variables: Mapping[str, Type]) -> None:
        self.mistakes: list[Mistake] = []
        self._scope = TYPE_CONSTANTS | dict(variables)
        self._inference = Inference()
        self._nodes: list[Node] = []

    def check(self, root: Node) -> Node:
        """Returns the tree, in which a dotted name that is declared as a whole has become one node."""
        root = self._visit(root)
        for node in self._nodes:
            node.type = self._inference.resolved(node.type, DYN)
        return root

    def _visit(self, node: Node) -> Node:
        if (
            isinstance(node, Select)
            and node.depth < 3
            and (name := qualified_name(node).removeprefix(".")) in self._scope
        ):
            node = Name(node.offset, name)
        self._nodes.append(node)
        if len(self._nodes) > MOST_NODES:
            raise CompileError(f"an expression may expand to at most {MOST_NODES} nodes")
        node.type = getattr(self, f"_{type(node).__name__.lower()}")(node)
        return node

    def _report(self, node: Node, message: str) -> Type:
        self.mistakes.append(Mistake(node.offset, message))
        return ERROR

    def _undeclared(self, node: Node, name: str) -> Type:
        return self._report(node, f"undeclared reference to '{name}' (in container '')")

    def _expect(self, node: Node, wanted: Type) -> bool:
        if not (fits := self._inference.unify([wanted], [node.type])):
            self._report(node, mismatch(wanted, node.type))
        return fits

    def _constant(self, node: Constant) -> Type:
        return parse_type(type_name(node.value))

    def _name(self, node: Name) -> Type:
        if (name := node.text.removeprefix(".")) not in self._scope:
            return self._undeclared(node, node.text)
        node.text = name
        return self._scope[name]

    def _select(self, node: Select) -> Type:
        node.operand = self._visit(node.operand)
        kind = self._field(node, node.operand, node.field, wraps=False)
        return BOOL if node.tests_presence else kind

    def _field(self, node: Node, operand: Node, name: str, wraps: bool) -> Type:
        owner, kind = self._inference.resolved(operand.type), DYN
        if owner.name == "optional_type":
            owner, wraps = owner.parameters[0], True
        if owner.name == "map":
            kind = owner.parameters[1]
        elif owner.field_type:
            kind = owner.field_type(name) or self._report(node, f"undefined field '{name}'")
        elif owner.name.startswith("kubernetes."):
            kind = self._report(node, f"unexpected failed resolution of '{owner}'")
        elif not self._is_dynamic(owner):
            self._report(node, f"type '{owner}' does not support field selection")
        return optional_of(kind) if wraps else kind

    def _is_dynamic(self, kind: Type) -> bool:
        """Whether the type is `dyn`, or was still open and now is."""
        return self._inference.unify([DYN], [kind]) if kind.is_variable else kind in (DYN, ERROR)

    def _call(self, node: Call) -> Type:
        for index, each in enumerate(node.arguments):  # Not a comprehension, which would deepen the stack.
            node.arguments[index] = self._visit(each)
        match node:
            case Call(function="_?._", arguments=[operand, Constant(value=name)]):
                return self._field(node, operand, name, wraps=True)
            case Call(function="_&&_" | "_||_") if not min([self._expect(each, BOOL) for each in node.arguments]):
                return ERROR
            case Call(target=Name(text=prefix)) if (name := f"{prefix}.{node.function}".lstrip(".")) in DECLARED:
                node.function, node.target = name, None
            case Call(target=None) if node.function.lstrip(".") in DECLARED:
                node.function = node.function.lstrip(".")
            case Call(target=Node() as target):
                node.target = self._visit(target)
        if node.function not in DECLARED:
            return self._undeclared(node, node.function.removesuffix("{}"))
        return self._overloaded(node)

    def _overloaded(self, node: Call) -> Type:
        given, results, node.overloads = [each.type for each in node.operands], set(), ()
        for overload in DECLARED[node.function]:
            if overload.is_method == bool(node.target) and len(overload.parameters) == len(given):
                *wanted, result = self._inference.instance(overload.types)
                if self._inference.unify(given, wanted):
                    node.overloads += (overload,)
                    results.add(self._inference.resolved(result))
        if results:
            return results.pop() if len(results) == 1 else DYN
        shown = [str(self._inference.resolved(each, DYN)) for each in given]
        signature = f"{shown[0]}.({', '.join(shown[1:])})" if node.target else f"({', '.join(shown)})"
        return self._report(node, f"found no matching overload for '{node.function}' applied to '{signature}'")

    def _list(self, node: List) -> Type:
        kinds = []
        for index, each in enumerate(node.items):
            node.items[index] = self._visit(each)
            kinds.append(self._content(node.items[index], index in node.optional_indices))
        return Type("list", (self._common(kinds),))

    def _map(self, node: Map) -> Type:
        for entry in node.entries:
            entry.key, entry.value = self._visit(entry.key), self._visit(entry.value)
        keys = self._common([each.key.type for each in node.entries])
        return Type("map", (keys, self._common([self._content(each.value, each.is_optional) for each in node.entries])))

    def _content(self, node: Node, is_optional: bool) -> Type:
        """The type that an item adds to a list or a map. After a `?`, that is what the optional holds."""
        if is_optional and node.type.name == "optional_type":
            return node.type.parameters[0]
        if is_optional and node.type != DYN:
            self._report(node, mismatch(optional_of(node.type), node.type))
        return node.type

    def _common(self, kinds: list[Type]) -> Type:
        common = kinds[0] if kinds else self._inference.variable()
        for each in kinds[1:]:
            common = more_general(common, each) if self._inference.unify([common], [each]) else DYN
        return common

    def _loop(self, node: Loop) -> Type:
        node.range, node.start = self._visit(node.range), self._visit(node.start)
        outside, bound = self._scope, self._loop_variables(node)
        after = outside | {node.accumulator: node.start.type}
        self._scope = after | dict(zip(filter(None, (node.variable, node.second_variable)), bound, strict=False))
        node.condition, node.step = self._visit(node.condition), self._visit(node.step)
        self._expect(node.step, node.start.type)
        self._scope = after
        node.result = self._visit(node.result)
        self._scope = outside
        return self._inference.resolved(node.result.type)

    def _loop_variables(self, node: Loop) -> tuple[Type, ...]:
        source = self._inference.resolved(node.range.type)
        if source.name in ("list", "map"):
            return (INT, *source.parameters) if source.name == "list" and node.second_variable else source.parameters
        if source is not ANY and self._is_dynamic(source):
            return DYN, DYN
        why = "cannot be range of a comprehension (must be list, map, or dynamic)"
        return self._report(node.range, f"expression of type '{'any' if source is ANY else source}' {why}"), ERROR


def mismatch(wanted: Type, found: Type) -> str:
    return f"expected type '{wanted}' but found '{found}'"
