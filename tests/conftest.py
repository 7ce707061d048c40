import os
from pathlib import Path

import pytest

from contrashift.data.planted import planted_ratings


@pytest.fixture(scope="session")
def planted():
    return planted_ratings()


@pytest.fixture(scope="session")
def real_data():
    """Gives the folder of one of the user's data sets, or skips the test."""

    def folder(name):
        root = os.environ.get("CONTRASHIFT_DATA")
        if not root or not (Path(root) / name).is_dir():
            pytest.skip(f"needs {name} in the folder that CONTRASHIFT_DATA names")
        return Path(root).resolve() / name

    return folder
