"""The code in docs/operators.md."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.mkp(crds=ROOT / "examples/operator/crd.yaml")
def test_the_operator_passes_its_test(mkp, monkeypatch):
    monkeypatch.chdir(ROOT / "examples/operator")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/operators.md").read_text(), re.DOTALL)
    exec("\n".join(blocks), names := {"__name__": __name__, "pytest": pytest})

    names["test_it_tries_again"](mkp)

    assert [call.code for call in mkp.requests if call.verb == "patch"][:2] == [500, 201]
