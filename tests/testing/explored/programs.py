"""An operator that is a program."""

import sys
from pathlib import Path

import pytest
from common import names, order, small

pytestmark = small


@pytest.mark.parametrize("manner", ["sound", "careless"])
def test_it(mkp, manner):
    mkp.start_operator([sys.executable, Path(__file__).with_name("copier.py"), manner])
    mkp.apply(order())
    mkp.settle()
    assert len(names(mkp)) == 1
