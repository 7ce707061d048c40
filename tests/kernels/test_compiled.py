"""The compile cache saves time, and whatever happens to it changes no result."""

import errno
from pathlib import Path

import pytest
from numba.core import caching

from contrashift.kernels.compiled import kernel


def triple(number):
    return 3 * number


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path


def is_loaded():
    """Whether a fresh kernel came from the cache."""
    compiled = kernel(triple)
    assert compiled(5) == 15
    return bool(compiled.stats.cache_hits)


def flipped(content):
    place = content.index(b"ELF") + 100 if b"ELF" in content else len(content) // 2
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


@pytest.mark.parametrize(
    ("files", "damage"),
    [
        ("*.nbi", lambda content: b""),
        ("*.nbi", lambda content: content[:-20]),
        ("*.nbc", lambda content: b""),
        ("*.nbc", flipped),
    ],
)
def test_a_damaged_cache_is_rebuilt(files, damage, cache):
    assert not is_loaded()
    (file,) = cache.rglob(files)
    file.write_bytes(damage(file.read_bytes()))
    assert [is_loaded(), is_loaded()] == [False, True]


@pytest.mark.usefixtures("cache")
def test_a_full_disk_is_done_without(monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", full)
    assert [is_loaded(), is_loaded()] == [False, False]


def test_a_missing_home_is_done_without(monkeypatch):
    def homeless():
        raise RuntimeError("Could not determine home directory.")

    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(Path, "home", homeless)
    assert [is_loaded(), is_loaded()] == [False, False]
