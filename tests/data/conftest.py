import pytest

from contrashift.data.reading.reader import read_ratings


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, and gives its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def triples():
    """Reads a source, and gives its (user, item, rating) rows."""

    def read(source, **options):
        r = read_ratings(source, **options)
        rows = zip(r.users, r.items, r.values, strict=True)
        return [(r.user_ids[user], r.item_ids[item], value) for user, item, value in rows]

    return read
