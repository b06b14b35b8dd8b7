"""PriorityLevelConfigurations."""

from collections.abc import Callable, Sequence
from math import ceil, log2

from msgspec.structs import replace

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import flowcontrol_v1 as flow
from minikube_py.api.types.flowcontrol_v1 import PriorityLevelConfiguration as PriorityLevel
from minikube_py.apiserver.encoding.tables import AGE, NONE, Column
from minikube_py.apiserver.kinds.shared import between, duplicates, indexed, positive, present
from minikube_py.apiserver.registry.defaults import constant_defaults, defaults_for
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import STATUS_WITHOUT_METADATA

MANDATORY = ("catch-all", "exempt")  # The levels and the schemas whose specs are fixed.

_MOST_QUEUES = 10_000_000
_HASH_BITS = 60

constant_defaults(flow.ExemptPriorityLevelConfiguration, nominal_concurrency_shares=0, lendable_percent=0)
constant_defaults(flow.LimitedPriorityLevelConfiguration, nominal_concurrency_shares=30, lendable_percent=0)


@defaults_for(flow.QueuingConfiguration)
def _queuing(sent: flow.QueuingConfiguration) -> flow.QueuingConfiguration:
    return flow.QueuingConfiguration(
        queues=sent.queues or 64, hand_size=sent.hand_size or 8, queue_length_limit=sent.queue_length_limit or 50
    )


def _shares(level: PriorityLevel) -> int | str | None:
    return level.spec.limited.nominal_concurrency_shares if level.spec.limited else NONE


def _queuing_column(name: str, read: Callable[[flow.QueuingConfiguration], int]) -> Column[PriorityLevel]:
    def cell(level: PriorityLevel) -> int | str:
        queuing = level.spec.limited.limit_response.queuing if level.spec.limited else None
        return read(queuing) if queuing else NONE

    return Column(name, cell)


class PriorityLevels(Strategy[PriorityLevel]):
    type = PriorityLevel
    subresources = (STATUS_WITHOUT_METADATA,)
    counts_generations = True
    columns = (
        Column("Type", lambda level: level.spec.type),
        Column("NominalConcurrencyShares", _shares),
        _queuing_column("Queues", lambda queuing: queuing.queues),
        _queuing_column("HandSize", lambda queuing: queuing.hand_size),
        _queuing_column("QueueLengthLimit", lambda queuing: queuing.queue_length_limit),
        AGE,
    )

    def validate(self, level: PriorityLevel) -> Errors:
        spec = level.spec
        if (level.metadata.name == "exempt") != (spec.type == "Exempt"):
            yield check.invalid("spec.type", spec.type, "must be 'Exempt' if and only if `name` is 'exempt'")
        yield from check.one_of("spec.type", spec.type, ("Exempt", "Limited"))
        if spec.type == "Exempt":
            if spec.limited:
                yield check.forbidden("spec.limited", "must be nil if the type is not Limited")
            if spec.exempt:
                yield from _share_errors("spec.exempt", spec.exempt)
        elif spec.type == "Limited":
            if spec.exempt:
                yield check.forbidden("spec.exempt", "must be nil if the type is Limited")
            yield from present("spec.limited", spec.limited, "must not be empty when type is Limited")
            if spec.limited:
                yield from _limit_errors("spec.limited", spec.limited)

    def validate_update(self, old: PriorityLevel, new: PriorityLevel) -> Errors:
        name, spec = new.metadata.name, new.spec
        if name in MANDATORY and replace(old.spec, exempt=spec.exempt) != spec:
            but = " except the 'spec.exempt' field" * (name == "exempt")
            yield check.invalid("spec", spec, f"spec of '{name}'{but} must equal the fixed value")

    def validate_status(self, old: PriorityLevel, new: PriorityLevel) -> Errors:
        return condition_type_errors([each.type for each in new.status.conditions])


def condition_type_errors(types: Sequence[str]) -> Errors:
    yield from duplicates("status.conditions", types, ".type")
    for at, each in indexed("status.conditions", types):
        yield from present(f"{at}.type", each)


def _share_errors(
    path: str, level: flow.ExemptPriorityLevelConfiguration | flow.LimitedPriorityLevelConfiguration
) -> Errors:
    if (shares := level.nominal_concurrency_shares or 0) < 0:
        yield check.invalid(f"{path}.nominalConcurrencyShares", shares, "must be a non-negative integer")
    yield from between(f"{path}.lendablePercent", level.lendable_percent, 0, 100)


def _limit_errors(path: str, limited: flow.LimitedPriorityLevelConfiguration) -> Errors:
    yield from _share_errors(path, limited)
    if (borrowed := limited.borrowing_limit_percent or 0) < 0:
        yield check.invalid(f"{path}.borrowingLimitPercent", borrowed, "if specified, must be a non-negative integer")
    at, response = f"{path}.limitResponse", limited.limit_response
    yield from check.one_of(f"{at}.type", response.type, ("Queue", "Reject"))
    if response.type == "Reject" and response.queuing:
        yield check.forbidden(f"{at}.queuing", "must be nil if limited.limitResponse.type is not Limited")
    elif response.type == "Queue" and response.queuing:
        yield from _queuing_errors(f"{at}.queuing", response.queuing)
    elif response.type == "Queue":
        yield check.required(f"{at}.queuing", "must not be empty if limited.limitResponse.type is Limited")


def _queuing_errors(path: str, queuing: flow.QueuingConfiguration) -> Errors:
    queues, hand = queuing.queues, queuing.hand_size
    yield from positive(f"{path}.queueLengthLimit", queuing.queue_length_limit, "must be positive")
    yield from positive(f"{path}.queues", queues, "must be positive")
    if queues > _MOST_QUEUES:
        yield check.invalid(f"{path}.queues", queues, f"must not be greater than {_MOST_QUEUES}")
    if hand <= 0:
        yield check.invalid(f"{path}.handSize", hand, "must be positive")
    elif hand > queues:
        yield check.invalid(f"{path}.handSize", hand, f"should not be greater than queues ({queues})")
    elif ceil(log2(queues) * hand) > _HASH_BITS:
        why = f"required entropy bits of deckSize {queues} and handSize {hand} should not be greater than {_HASH_BITS}"
        yield check.invalid(f"{path}.handSize", hand, why)
