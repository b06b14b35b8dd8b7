"""Tests that cannot be explored, or only with a setting."""

import os
from itertools import count

import pytest
from common import operator, order, small

from minikube_py.api import replace

pytestmark = [small, pytest.mark.mkp(explore=True, trials=2)]
RUNS = count()


@operator
def rolls_dice(manager, client, secrets):
    async def handle(found):
        if not found.data:
            await client.update(replace(found, data={"roll": os.urandom(8).hex()}))

    return handle


def roll(mkp):
    mkp.start_operator(rolls_dice)
    mkp.apply(order())
    mkp.settle()


def test_fails(mkp):
    roll(mkp)
    raise RuntimeError("its own failure")


def test_has_no_operator(mkp):
    mkp.apply(order())


def test_shares_its_cluster(mkp_module):
    roll(mkp_module)


def test_passes_once(mkp):
    mkp.start_operator(rolls_dice)
    assert next(RUNS) == 0


def test_random(mkp):
    roll(mkp)


@pytest.mark.mkp(ignore=["ConfigMap:data.roll"])
def test_random_but_ignored(mkp):
    roll(mkp)


@pytest.mark.mkp(trials=0)
def test_bad_setting(mkp):
    roll(mkp)


@pytest.mark.mkp(explore=False)
def test_opts_out(mkp):
    roll(mkp)
