import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[3] / "docs/benchmark.md"


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    """A folder with the files that docs/benchmark.md shows."""
    folder = tmp_path_factory.mktemp("examples")
    for block, name in re.findall(
        r"^```python\n(# (\w+\.py)\n.*?)^```", PAGE.read_text("utf-8"), re.S | re.M
    ):
        (folder / name).write_text(block)
    return folder
