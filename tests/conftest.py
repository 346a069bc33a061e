from pathlib import Path

import pytest
from hypothesis import settings

from basiltamer.processes import single_threaded

single_threaded()

from tests.harness import RedisServer  # noqa: E402

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def real_ratings():
    """The folder of ratings by real people, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip("the ratings by real people are not in ../shared/data")
    return DATA


@pytest.fixture(params=["embedded", "redis"])
def location(request, tmp_path):
    """What `--store` takes, for an empty store of each kind."""
    if request.param == "embedded":
        yield str(tmp_path / "store")
    else:
        with RedisServer(tmp_path) as server:
            yield server.url
