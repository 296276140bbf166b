import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.rtsp import RtspServer
from tests.support.servers import Redis

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")

# A developer's own Redis or token must not reach the tests.
for name in ("FACESIEVE_REDIS", "FACESIEVE_TOKEN"):
    os.environ.pop(name, None)


@pytest.fixture
def redis_url(tmp_path_factory):
    """An empty Redis of this test's own."""
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server.url


@pytest.fixture(scope="session")
def rtsp_server(tmp_path_factory):
    """One RTSP server for all tests: publish under a path that no other test uses."""
    with RtspServer(tmp_path_factory.mktemp("rtsp")) as server:
        yield server
