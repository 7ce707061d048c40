import pytest

from tests.slurm.sandbox import running_cluster

# Only `make test-slurm`, which names the file, runs it.
collect_ignore = ["test_cluster.py"]


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("slurm")) as running:
        yield running
