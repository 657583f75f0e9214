"""Fetching catalogued models, from a server on this machine."""

import gzip
import hashlib
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import model_files as files
import numpy as np
import pytest

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.vectors import download as downloading
from tracker.vectors.catalogue import CatalogueEntry, read_catalogue
from tracker.vectors.download import download

PUBLISHED = {
    "/20/180.zip": files.nlpl_zip(),
    "/araneum.vec.gz": gzip.compress(files.word2vec_text()),
    "/fasttext.tgz": gzip.compress(files.tarred({"araneum.model": files.gensim_3_save()})),
}


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, option = self.path.partition("?")
        if path == "/large.bin":
            return self.send_large()
        if path not in PUBLISHED:
            return self.send_error(404)
        data = PUBLISHED[path]
        self.send_response(302 if option == "moved" else 200)
        self.send_header("Location", f"http://localhost:{self.server.server_port}{path}")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[:-20] if option == "cut" else data)

    def send_large(self):
        """The file as `self.server.large` says."""
        large = self.server.large
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if large.ranges else 0
        large.starts.append(start)
        self.send_response(206 if start else 200)
        if start:
            self.send_header(
                "Content-Range", f"bytes {start}-{len(large.data) - 1}/{len(large.data)}"
            )
        if large.etag:
            self.send_header("ETag", large.etag)
        self.send_header("Content-Length", str(len(large.data) - start))
        self.end_headers()
        stop = start + large.most if large.most else large.stop
        with suppress(ConnectionError):  # the client hangs up to ask for a range
            self.wfile.write(large.data[start:stop])
        large.answering.wait(10)

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def port(server):
    return server.server_port


def large_model(seed):
    vectors = np.random.default_rng(seed).random((1000, 100), np.float32)
    return files.word2vec_binary([f"w{row}" for row in range(1000)], vectors)


@pytest.fixture
def large(server):
    """A file of 400 kB. An answer ends at byte `stop`, or after `most` bytes."""
    server.large = SimpleNamespace(
        data=large_model(0), etag='"1"', ranges=True, stop=None, most=None, starts=[]
    )
    server.large.answering = threading.Event()
    server.large.answering.set()
    yield server.large
    server.large.answering.set()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")


@pytest.fixture
def fetch(port, tmp_path):
    def fetch(path, context=None, start="http://127.0.0.1", **fields):
        entry = CatalogueEntry("m", f"{start}:{port}{path}", **fields)
        return download(entry, tmp_path / "partial", tmp_path, context or ComputeContext())

    return fetch


@pytest.mark.parametrize("path", PUBLISHED)
def test_each_published_layout_is_pulled_and_its_hash_recorded(cli, port, monkeypatch, path):
    url = f"http://127.0.0.1:{port}{path}"
    (cli.folder / "mine.toml").write_text(f"whole.url = '{url}'\ncut.url = '{url}?cut'")
    monkeypatch.setenv("TRACKER_CATALOGUE", "mine.toml")
    assert "Cannot download" in cli.error("models", "pull", "cut")
    cli("models", "pull", "whole")
    (row,) = cli.sql("select name, details from models")
    assert row["name"] == "whole"
    assert hashlib.sha256(PUBLISHED[path]).hexdigest() in str(row["details"])
    cli("models", "export", "whole", "out.bin")
    assert (cli.folder / "out.bin").read_bytes() == files.word2vec_binary()


def test_the_shipped_catalogue_has_the_models_of_the_paper(monkeypatch):
    monkeypatch.delenv("TRACKER_CATALOGUE", raising=False)
    entries = read_catalogue()
    assert entries.keys() >= {
        "ruscorpora-cbow-2019",
        "ruwikiruscorpora-skipgram-2019",
        "news-skipgram-2019",
        "araneum-skipgram-2018",
        "araneum-fasttext-2018",
        "facebook-fasttext-2018",
    }
    assert all(entry.url.startswith("https://") for entry in entries.values())
    assert len({entry.url for entry in entries.values()}) == len(entries)


@pytest.mark.parametrize("path", ["/20/180.zip", "/20/180.zip?moved"])
def test_a_download_gives_the_file_its_hash_and_progress(fetch, path):
    data, shares = PUBLISHED["/20/180.zip"], []
    expected = hashlib.sha256(data).hexdigest()
    file, checksum = fetch(path, ComputeContext(report=shares.append), sha256=expected.upper())
    assert (file.name, file.read_bytes(), checksum, shares[-1]) == ("180.zip", data, expected, 1)


@pytest.mark.parametrize(
    ("path", "options", "cause"),
    [
        ("/absent.zip", {}, "answered 404"),
        ("/20/180.zip?cut", {}, "broke before the file's end"),
        ("/20/180.zip", {"sha256": "0" * 64}, "not the catalogue's"),
        ("/20/180.zip", {"start": "ftp://127.0.0.1"}, "must use https"),
    ],
)
def test_a_failed_download_gets_one_line(fetch, path, options, cause):
    with pytest.raises(TrackerError, match=cause) as error:
        fetch(path, **options)
    assert path.partition("?")[0] in str(error.value)
    assert "\n" not in str(error.value)


def test_a_download_goes_on_while_each_attempt_gets_further(fetch, large):
    large.most = 150_000
    assert fetch("/large.bin")[0].read_bytes() == large.data
    assert max(large.starts) > 250_000


def test_the_next_command_resumes_a_cut_download(cli, port, large, monkeypatch):
    (cli.folder / "mine.toml").write_text(f"m.url = 'http://127.0.0.1:{port}/large.bin'")
    monkeypatch.setenv("TRACKER_CATALOGUE", "mine.toml")
    large.stop = 300_000
    assert "go on from byte 262,144" in cli.error("models", "pull", "m")
    large.stop, large.starts = None, []
    cli("models", "pull", "m")
    assert large.starts[-1] == 262_144
    cli("models", "export", "m", "out.bin")
    assert (cli.folder / "out.bin").read_bytes() == large.data
    assert not list(cli.folder.glob("tracker-store/cache/downloads/*"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"data": large_model(1), "etag": '"2"'}),
        ({"etag": None}, {"data": large_model(1)}),
        ({"ranges": False}, {}),
    ],
    ids=["another version", "no version", "no ranges"],
)
def test_a_part_that_cannot_be_continued_is_fetched_again(fetch, large, before, after):
    vars(large).update(before, stop=300_000)
    with pytest.raises(TrackerError, match="broke before"):
        fetch("/large.bin")
    vars(large).update(after, stop=None)
    assert fetch("/large.bin")[0].read_bytes() == large.data


def test_a_stall_is_called_a_stall(fetch, large, monkeypatch):
    monkeypatch.setattr(downloading, "TIMEOUT_SECONDS", 0.3)
    large.stop = 1000
    large.answering.clear()
    with pytest.raises(TrackerError, match="stalled"):
        fetch("/large.bin")


@pytest.mark.parametrize(
    "entry",
    [
        "url = 'http://me:s3cret@{host}/20/180.zip?token=t0k'",
        "url = 'http://me:s3cret@{host}/absent.zip?token=t0k'",
        "url = 'http://me:s3cret@{host}/20/180.zip?token=t0k'\nsha256 = '00'",
        "url = 'ftp://me:s3cret@{host}/20/180.zip?token=t0k'",
        "url = 'http://me:s3cret@{host}x/20/180.zip?token=t0k'",
    ],
    ids=["pulled", "absent", "changed", "insecure", "malformed"],
)
def test_a_link_s_secrets_are_neither_shown_nor_stored(cli, port, monkeypatch, entry):
    (cli.folder / "mine.toml").write_text("[m]\n" + entry.format(host=f"127.0.0.1:{port}"))
    monkeypatch.setenv("TRACKER_CATALOGUE", "mine.toml")
    pulled = entry.startswith("url = 'http://me:s3cret@{host}/20") and "sha256" not in entry
    said = str(cli("models", "pull", "m")) if pulled else cli.error("models", "pull", "m")
    assert ".zip" in said
    stored = cli.sql("select origin, details from models")
    assert len(stored) == pulled
    assert not re.search("s3cret|t0k", said + str(stored))


def test_plain_http_is_for_this_machine_alone_even_after_a_redirect(fetch, monkeypatch):
    monkeypatch.setattr(downloading, "LOOPBACK", ("127.0.0.1",))  # so `localhost` is a stranger
    with pytest.raises(TrackerError, match="must use https"):
        fetch("/20/180.zip", start="http://localhost")
    with pytest.raises(TrackerError, match="must use https"):
        fetch("/20/180.zip?moved")


def test_a_download_past_the_limit_is_refused(fetch, monkeypatch):
    monkeypatch.setattr(downloading, "MAX_BYTES", 100)
    with pytest.raises(TrackerError, match="over the limit"):
        fetch("/20/180.zip")


@pytest.mark.parametrize(
    "text", ["[m", "m = 1", "[m]\nlink = 'x'", "[m]\nurl = 1", "[m]\nlicence = 'x'"]
)
def test_a_faulty_catalogue_is_named(tmp_path, monkeypatch, text):
    (path := tmp_path / "mine.toml").write_text(text)
    monkeypatch.setenv("TRACKER_CATALOGUE", str(path))
    with pytest.raises(TrackerError, match=r"mine\.toml"):
        read_catalogue()
