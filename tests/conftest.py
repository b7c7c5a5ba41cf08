import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of real data sets with R's results, which are not part of the project."""
    folder = os.environ.get("ITEMGAPS_REFERENCE_DATA")
    if not folder:
        pytest.skip("ITEMGAPS_REFERENCE_DATA is not set")
    return Path(folder).resolve()
