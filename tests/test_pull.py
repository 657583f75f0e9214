"""Fetching catalogued models, from a server on this machine."""

import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import model_files as files
import pytest

from tracker.compute import ComputeContext
from tracker.errors import TrackerError
from tracker.vectors import catalogue
from tracker.vectors.catalogue import CatalogueEntry, download, read_catalogue

PUBLISHED = {
    "/20/180.zip": files.nlpl_zip(),
    "/araneum.vec.gz": gzip.compress(files.word2vec_text()),
    "/fasttext.tgz": gzip.compress(files.tarred({"araneum.model": files.gensim_3_save()})),
}


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, option = self.path.partition("?")
        if path not in PUBLISHED:
            return self.send_error(404)
        data = PUBLISHED[path]
        self.send_response(302 if option == "moved" else 200)
        self.send_header("Location", f"http://localhost:{self.server.server_port}{path}")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[:-20] if option == "cut" else data)

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def port():
    with HTTPServer(("127.0.0.1", 0), Publisher) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")


@pytest.fixture
def fetch(port, tmp_path):
    def fetch(path, context=None, start="http://127.0.0.1", **fields):
        entry = CatalogueEntry("m", f"{start}:{port}{path}", **fields)
        return download(entry, tmp_path, context or ComputeContext())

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
    assert path in str(error.value)
    assert "\n" not in str(error.value)


def test_plain_http_is_for_this_machine_alone_even_after_a_redirect(fetch, monkeypatch):
    monkeypatch.setattr(catalogue, "LOOPBACK", ("127.0.0.1",))  # so `localhost` is a stranger
    with pytest.raises(TrackerError, match="must use https"):
        fetch("/20/180.zip", start="http://localhost")
    with pytest.raises(TrackerError, match="must use https"):
        fetch("/20/180.zip?moved")


def test_a_download_past_the_limit_is_refused(fetch, monkeypatch):
    monkeypatch.setattr(catalogue, "MAX_BYTES", 100)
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
