from random import Random

import pytest

from minikube_py.api.encoding.codec import from_dict, parse, to_dict
from minikube_py.apiserver.encoding.protobuf import table, to_json
from minikube_py.apiserver.kinds import builtin_strategies
from tests.support.arbitrary import arbitrary, to_protobuf

STRATEGIES = [each for each in builtin_strategies() if "_".join(each.type.SCHEMA.split(".")[-3:]) in table()]


def without_empty_lists(value):
    """Protobuf cannot tell one from none."""
    if isinstance(value, dict):
        return {key: without_empty_lists(each) for key, each in value.items() if each != []}
    return list(map(without_empty_lists, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("strategy", STRATEGIES, ids=lambda each: f"{each.resource.api_version}/{each.resource.kind}")
def test_protobuf_and_json_decode_to_the_same_object(strategy):
    random = Random(strategy.resource.kind)
    identity = {"apiVersion": strategy.resource.api_version, "kind": strategy.resource.kind}
    for _ in range(25):
        obj = without_empty_lists(arbitrary(random, strategy.schema, depth=6)) | identity
        one, other = (from_dict(strategy.type, each) for each in (obj, parse(to_json(to_protobuf(obj)))))
        assert to_dict(strategy.default(one)) == to_dict(strategy.default(other))
