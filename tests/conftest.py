import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def public_data():
    """The folder of public sets that the project may not ship."""
    folder = os.environ.get("FDACORE_TEST_DATA")
    if not folder:
        pytest.skip("FDACORE_TEST_DATA is not set")
    return Path(folder)
