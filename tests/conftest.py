from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def real_ratings():
    """The folder of ratings by real people, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip("the ratings by real people are not in ../shared/data")
    return DATA
