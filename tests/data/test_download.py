import hashlib
import re
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from absazoo.data.catalogue import CATALOGUE, sources
from absazoo.data.download import Source, fetch

CONTENT = b"the $T$ was good\nfood\n1\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(404 if self.path == "/gone" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        bodies = {"/cut": CONTENT[:5], "/changed": CONTENT.upper()}
        self.wfile.write(bodies.get(self.path, CONTENT))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.delenv("ABSAZOO_DATA", raising=False)
    monkeypatch.setenv("ABSAZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def source(server):
    url = f"http://127.0.0.1:{server.server_port}/sound"
    return Source("set/train.raw", hashlib.sha256(CONTENT).hexdigest(), url, "three-line")


def test_a_file_is_downloaded_once(server, source, tmp_path):
    assert fetch(source) == fetch(source) == tmp_path / "cache/data/set/train.raw"
    assert fetch(source).read_bytes() == CONTENT
    assert server.requests == ["/sound"]


def test_a_damaged_copy_is_replaced(server, source):
    fetch(source).write_bytes(CONTENT[:-3])
    assert fetch(source).read_bytes() == CONTENT
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("path", "cause"), [("gone", "404"), ("changed", "SHA256"), ("cut", "IncompleteRead")]
)
def test_a_failure_names_the_cause_and_leaves_nothing(source, tmp_path, refusal, path, cause):
    source = replace(source, url=source.url.replace("sound", path))
    message = refusal(fetch, source)
    assert all(it in message for it in (source.url, cause, "DIR/set/train.raw", "ABSAZOO_DATA"))
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]


def test_a_server_that_is_down_is_a_plain_error(server, source, refusal):
    server.shutdown()
    server.server_close()
    assert "Could not download" in refusal(fetch, source)


def test_a_mirror_is_checked_and_never_written_to(server, source, tmp_path, monkeypatch, refusal):
    monkeypatch.setenv("ABSAZOO_DATA", str(tmp_path / "mirror"))
    assert "lacks" in refusal(fetch, source)
    file = tmp_path / "mirror" / source.path
    file.parent.mkdir(parents=True)
    file.write_bytes(b"other")
    assert "wrong sha256" in refusal(fetch, source)
    assert file.read_bytes() == b"other"
    file.write_bytes(CONTENT)
    assert fetch(source) == file
    assert server.requests == []


def test_every_benchmark_file_is_pinned_to_a_commit_and_a_digest():
    entries = [entry for name, entry in CATALOGUE.items() if name != "demo"]
    for path in (it for e in entries for files in e.files.values() for it in files.values()):
        assert re.fullmatch(r"https://.*/[0-9a-f]{40}/.*", sources()[path].url)
        assert re.fullmatch(r"[0-9a-f]{64}", sources()[path].sha256)
