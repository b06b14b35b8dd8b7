"""PodBehaviors."""

from minikube_py.api.addons.mkp_v1 import NEVER, ContainerExit, ContainerMatch, PodBehavior
from minikube_py.api.encoding.codec import to_dict
from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.meta.times import parse_duration
from minikube_py.api.meta.validation import Errors
from minikube_py.apiserver.encoding.tables import AGE, NONE, Column
from minikube_py.apiserver.kinds.shared import optional_name
from minikube_py.apiserver.registry.strategy import Strategy

_LONGEST_SECONDS = 100 * 365 * 86400


def _matches(rule: PodBehavior) -> str:
    match = rule.spec.match or ContainerMatch()
    terms = [f"{name}={value}" for name, value in to_dict(match).items() if name != "selector"]
    return ",".join(filter(None, [*terms, str(Selector.of(match.selector or {}))])) or "<all>"


def _effects(rule: PodBehavior) -> str:
    return ",".join(name for name in to_dict(rule.spec) if name != "match") or NONE


class PodBehaviors(Strategy[PodBehavior]):
    type = PodBehavior
    counts_generations = True
    columns = (Column("Matches", _matches), Column("Sets", _effects), AGE)

    def validate(self, rule: PodBehavior) -> Errors:
        spec = rule.spec
        if match := spec.match:
            for field, name in (("namespace", match.namespace), ("container", match.container)):
                yield from optional_name(f"spec.match.{field}", name, names.dns_label)
            yield from check.label_selector("spec.match.selector", match.selector)
        yield from _duration("spec.pullTime", spec.pull_time)
        yield from _duration("spec.readyAfter", spec.ready_after)
        yield from _duration("spec.unhealthyAfter", spec.unhealthy_after)
        yield from _duration("spec.stopTime", spec.stop_time)
        if spec.exit:
            yield from _exit_errors(spec.exit)
        for index, answer in enumerate(spec.exec or ()):
            if not answer.command:
                yield check.required(f"spec.exec[{index}].command", 'write "*" for every command')
            yield from _code_errors(f"spec.exec[{index}].code", answer.code)
        for index, made in enumerate(spec.creates or ()):
            yield from _object_errors(f"spec.creates[{index}]", made)
        if spec.run and spec.run.working_dir and not spec.run.working_dir.startswith("/"):
            yield check.invalid("spec.run.workingDir", spec.run.working_dir, "must be an absolute path")
        if spec.usage is not None and spec.total_usage is not None:
            yield check.forbidden("spec.totalUsage", "may not be set together with `usage`")
        for field, usage in (("usage", spec.usage), ("totalUsage", spec.total_usage)):
            for resource, amount in (usage or {}).items():
                yield from check.one_of(f"spec.{field}", resource, ("cpu", "memory"))
                if amount.nano < 0:
                    yield check.invalid(f"spec.{field}[{resource}]", amount, "must be greater than or equal to 0")


def _exit_errors(ending: ContainerExit) -> Errors:
    yield from _code_errors("spec.exit.code", ending.code)
    yield from _duration("spec.exit.after", ending.after or None)
    yield from check.non_negative("spec.exit.times", ending.times)


def _code_errors(path: str, code: int) -> Errors:
    if not 0 <= code <= 255:
        yield check.invalid(path, code, "must be between 0 and 255, inclusive")


def _object_errors(path: str, made: Json) -> Errors:
    metadata = made["metadata"] if isinstance(made.get("metadata"), dict) else {}
    texts = {"apiVersion": made.get("apiVersion"), "kind": made.get("kind")}
    texts["metadata.name"] = metadata.get("name") or metadata.get("generateName")
    for field, text in texts.items():
        if not (text and isinstance(text, str)):
            yield check.required(f"{path}.{field}")
    if not isinstance(namespace := metadata.get("namespace") or "", str):
        yield check.invalid(f"{path}.metadata.namespace", namespace, "must be a string")
    else:
        yield from optional_name(f"{path}.metadata.namespace", namespace, names.dns_label)


def _duration(path: str, text: str | None) -> Errors:
    if text is None or text == NEVER:
        return
    try:
        if parse_duration(text) > _LONGEST_SECONDS:
            yield check.invalid(path, text, f'must be under 100 years, or "{NEVER}"')
    except ValueError:
        yield check.invalid(path, text, f'must be a duration such as 500ms, 30s or 1h30m, or "{NEVER}"')
