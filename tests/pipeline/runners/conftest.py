import pytest

from tests.support.running import PASSERS_PERIOD_S, Site, passers
from tests.support.video import write_video


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site


@pytest.fixture(scope="session")
def busy_clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("runners") / "busy.mp4"
    return write_video(path, passers(), duration_s=PASSERS_PERIOD_S, fps=10)


@pytest.fixture(params=["embedded", "redis"])
def redis_or_none(request):
    return request.getfixturevalue("redis_url") if request.param == "redis" else None


@pytest.fixture
def runner(redis_or_none):
    """The options that choose a runner."""
    return ["--redis", redis_or_none] if redis_or_none else []
