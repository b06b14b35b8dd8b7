"""A short form of `make power-loss`, and the missing syncs that it must notice."""

import asyncio
import math
from random import Random

import pytest

from tests.checkers.disk import Disk, in_hexadecimal
from tests.checkers.power import Recording, check_power_losses, choose_moments


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return asyncio.run(Recording(tmp_path_factory.mktemp("power")).make(200, Random(1)))


async def test_the_cluster_starts_with_every_acknowledged_write(recording):
    disk, random = Disk(recording.root, recording.calls), Random(1)
    moments = choose_moments(disk, recording.folder.store, 24, random)
    assert len(moments) == 24
    assert await check_power_losses(recording, disk, moments, random) == []


async def found_at_the_end(recording, calls):
    assert calls != recording.calls
    disk = Disk(recording.root, calls)
    return "\n".join(await check_power_losses(recording, disk, [math.inf], Random(1), shares=[0]))


@pytest.mark.parametrize(
    ("unsynced", "complaint"),
    [
        ("store.lmdb", "the cluster does not start"),
        ("ca.key.draft", "ca.key is not as it was written"),
        ("tokens.json.draft", "tokens.json is not as it was written"),
        ("clock.json.draft", "clock.json is not as it was written"),
        ("mkp-cluster", "config.json is lost"),
        ("cluster", "kubeconfig is lost"),
        ("disk", "new is lost"),
    ],
)
async def test_a_file_or_folder_that_is_never_synced_is_caught(recording, unsynced, complaint):
    end = in_hexadecimal(f"/{unsynced}") + ">"
    calls = [each for each in recording.calls if not ("sync" in each.name and each.arguments.endswith(end))]
    assert complaint in await found_at_the_end(recording, calls)


async def test_a_store_that_syncs_nothing_is_caught(recording):
    end = in_hexadecimal("/store.lmdb") + ">"
    calls = [
        each._replace(arguments=each.arguments.replace("O_DSYNC", "")) if each.result.endswith(end) else each
        for each in recording.calls
        if not ("sync" in each.name and each.arguments.endswith(end))
    ]
    assert "is stale" in await found_at_the_end(recording, calls)
