import pytest

from tests.support.rawhttp import raw_http
from tests.support.transports import https_listener


@pytest.fixture
async def http(api_server):
    async with https_listener(api_server) as connection, raw_http(connection) as raw:
        yield raw
