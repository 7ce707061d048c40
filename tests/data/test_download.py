"""Downloads, against a server on this machine and a folder of wheels."""

import hashlib
import io
import json
import logging
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from step import Job

import download as download_step
import preprocess
from contrashift.data.datasets import DATASETS, Counts, Dataset
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from reproduction.download import download
from reproduction.sources import SOURCES, Source


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


FILES = {"tiny/u.data": "1\t5\t3\t0\n2\t5\t4\t0\n", "tiny/u.item": "5|Five|\n"}
ARCHIVE = zipped(FILES)
SHA256 = hashlib.sha256(ARCHIVE).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path == "/missing":
            return self.send_error(404)
        if self.path == "/busy-once" and self.server.asked.count(self.path) == 1:
            return self.send_error(503)
        other = {"/page": b"<html>Sign in</html>", "/other": zipped({"u.data": "1\t5\t3\n"})}
        body = other.get(self.path, ARCHIVE)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:50] if self.path in ("/cut", "/stalls") else body)
        if self.path == "/stalls":
            self.server.closing.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.closing = [], threading.Event()
        address = f"http://127.0.0.1:{server.server_port}"
        server.source = lambda path, sha256=SHA256: Source(f"{address}/{path}", sha256)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture(autouse=True)
def archive(tmp_path, monkeypatch):
    monkeypatch.setitem(DATASETS, "tiny", Dataset(("u.data",), Counts(2, 2, 1)))
    return tmp_path / "downloads" / "tiny.zip"


def test_the_first_true_copy_serves(server, archive, caplog):
    caplog.set_level(logging.INFO)
    paths = ["missing", "page", "cut", "stalls", "good", "spare"]
    sources = [server.source(path) for path in paths]
    assert download("tiny", sources, archive, timeout=1) == sources[4]
    assert archive.read_bytes() == ARCHIVE
    assert server.asked == [f"/{path}" for path in paths[:5]]
    for said in ("404", "its sha256 is", "broke off", "timed out", "MB of", f"by {sources[4]}"):
        assert said in caplog.text


def test_only_a_passing_failure_is_tried_again(server, archive):
    sources = [server.source(path) for path in ("missing", "page", "busy-once")]
    assert download("tiny", sources, archive, pause=0) == sources[2]
    assert server.asked == ["/missing", "/page", "/busy-once", "/busy-once"]


def test_a_failure_leaves_nothing_and_says_what_to_fetch(server, archive):
    with pytest.raises(
        InputError, match=r"Fetch http.*/cut .*u\.data.*DATA/tiny/.*CONTRASHIFT_DATA"
    ):
        download("tiny", [server.source("cut")], archive, pause=0)
    assert server.asked == ["/cut"] * 3
    assert list(archive.parent.iterdir()) == []


def test_without_a_checksum_the_counts_decide(server, archive):
    sources = [server.source(path, None) for path in ("page", "other", "good")]
    assert download("tiny", sources, archive) == sources[2]


def test_a_wheel_serves_through_pip(archive, tmp_path, monkeypatch):
    wheel = zipped(
        {
            **FILES,
            "holder-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: holder\nVersion: 1.0\n",
            "holder-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n",
        }
    )
    (tmp_path / "holder-1.0-py3-none-any.whl").write_bytes(wheel)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    sha256 = hashlib.sha256(wheel).hexdigest()
    sources = [Source(f"holder=={version}", sha256, is_wheel=True) for version in ("2.0", "1.0")]
    assert download("tiny", sources, archive) == sources[1]
    assert archive.read_bytes() == wheel


def test_the_steps_record_the_source_and_notice_a_changed_archive(server, archive, monkeypatch):
    source = server.source("good")
    monkeypatch.setitem(SOURCES, "tiny", [source])
    receipt, ratings, record = (archive.with_name(n) for n in ("a.json", "b.npz", "b.json"))
    config, wildcards = {"datasets": {}, "completion": {"datasets": []}}, {"dataset": "tiny"}

    def prepare():
        inputs, outputs = (
            {"download": [archive, receipt]},
            {"prepared": [ratings], "record": [record]},
        )
        preprocess.main(Job(inputs, outputs, {"reading": {}}, wildcards, config=config))

    download_step.main(Job({}, {"archive": [archive], "receipt": [receipt]}, wildcards=wildcards))
    prepare()
    recorded = json.loads(record.read_text())
    assert (recorded["source"], recorded["archive_sha256"]) == (source.address, SHA256)
    assert recorded["files"]["u.data"] == hashlib.sha256(FILES["tiny/u.data"].encode()).hexdigest()
    assert recorded["fingerprint"] == Ratings.load(ratings).fingerprint
    assert Ratings.load(ratings).titles == ("Five",)
    archive.write_bytes(ARCHIVE + b" ")
    with pytest.raises(InputError, match="has changed since it was downloaded"):
        prepare()


def test_only_the_data_set_without_a_published_sum_is_downloaded_without_one():
    unchecked = {name for name, sources in SOURCES.items() if not all(s.sha256 for s in sources)}
    assert unchecked == {"netflix"}
