import pytest

from tests.support.doors import https_listener
from tests.support.rawhttp import raw_http


@pytest.fixture
async def http(api_server):
    async with https_listener(api_server) as connection, raw_http(connection) as raw:
        yield raw
