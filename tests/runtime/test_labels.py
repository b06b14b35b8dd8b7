"""The label indexes must find what a scan finds."""

from random import Random

import pytest

from minikube_py.api import Key, ObjectMeta, Selector
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime.index import Index
from minikube_py.runtime.labels import SelectorIndex, by_label, selected

TERMS = ("a=1", "a=2", "b=1", "b in (1,2)", "c", "!c", "a!=1", "c=")


@pytest.mark.parametrize("seed", range(5))
def test_objects_and_selectors_find_each_other_as_by_a_scan(seed):
    random, pods, selectors = Random(seed), {}, {}
    by_labels, by_selectors = Index(by_label, pods), SelectorIndex()
    for _ in range(200):
        key = Key(random.choice("xy"), random.choice("pqrst"))
        labels = {name: random.choice(("1", "2", "")) for name in "abc" if random.random() < 0.7}
        pod = Pod(metadata=ObjectMeta(namespace=key.namespace, name=key.name, labels=labels))
        selector = Selector.parse(",".join(random.sample(TERMS, random.randrange(3))))
        old, is_kept = pods.pop(key, None), random.random() < 0.8
        selectors.pop(key, None)
        if is_kept:
            pods[key], selectors[key] = pod, selector
        by_labels.move(key, old, pods.get(key))
        by_selectors.put(key, selectors.get(key))

        near = sorted(each for each in pods if each.namespace == key.namespace)
        found = sorted(each.key for each in selected(by_labels, key.namespace, selector))
        assert found == [each for each in near if selector.matches(pods[each].metadata.labels)]
        matching = sorted(by_selectors.matching(key.namespace, labels))
        assert matching == [each for each in near if selectors[each].matches(labels)]
