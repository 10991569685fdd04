import gzip
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch

import absazoo
from absazoo.encoders import vector_files
from absazoo.encoders.vector_files import read_vectors
from absazoo.errors import UserError
from absazoo.storage import file_sha256

CLEAN = "the 0.5 -1.0\ncafé 1e-2 2\nsoup 3.25 4.0\n"
WORDS, TABLE = ["the", "café", "soup"], torch.tensor([[0.5, -1], [0.01, 2], [3.25, 4]])


def zipped(*texts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, text in enumerate(texts):
            archive.writestr(f"{number}.txt", text)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def call(content, texts=("the soup",), name="vectors.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_vectors(str(tmp_path / name), texts)

    return call


SAME = {
    "clean.txt": CLEAN,
    "fasttext.vec": "3 2\n" + CLEAN.replace("\n", " \n"),
    "first-lines.vec": "2000000 2\n" + CLEAN,
    "windows.txt": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs.tsv": CLEAN.replace(" ", "\t"),
    "loose.txt": "\n" + CLEAN.replace("\n", "\n\n").replace(" ", "  ").rstrip(),
    "decomposed.txt": CLEAN.replace("é", "e\u0301"),
    "repeated.txt": CLEAN + "the 9 9\n",
    "vectors.vec.gz": gzip.compress(CLEAN.encode()),
    "vectors.zip": zipped(CLEAN),
}


@pytest.mark.parametrize("name", SAME)
def test_each_form_of_a_file_gives_the_same_table(read, name):
    table, words = read(SAME[name], name=name)
    assert words == WORDS
    assert torch.equal(table, TABLE)


def test_words_that_hold_spaces_or_are_numbers_keep_their_own_vectors(read):
    table, words = read("the 1 2\n. . . 3 4\n\xa0 5 6\nat a@b.com 7 8\n2.5 9 10\nat 11 12\n")
    assert words == ["the", ". . .", "\xa0", "at a@b.com", "2.5", "at"]
    assert table.flatten().tolist() == list(range(1, 13))


def test_rare_words_are_kept_only_if_training_uses_them(read, monkeypatch):
    monkeypatch.setattr(vector_files, "COMMONEST", 2)
    names = ["a", "b", "unused", "Soup", "soup", "SOUP", "did", "n't"]
    lines = "".join(f"{word} {row} 0\n" for row, word in enumerate(names))
    table, words = read(lines.encode() + b"cut\xc3 8 0\n", ["Soup didn’t"])
    assert words == ["a", "b", "Soup", "soup", "did", "n't"]
    assert table[:, 0].tolist() == [0, 1, 3, 4, 6, 7]


FAULTS = {
    "short.txt": (CLEAN + "cut 1.0", "line 4: expected a word and 2 numbers, not 1"),
    "long.txt": (CLEAN + "wide 1.0 2.0 3.0\n", "line 4: expected a word and 2 numbers, not 3"),
    "header.vec": ("3 3\n" + CLEAN, "line 2: expected a word and 3 numbers, not 2"),
    "commas.txt": (CLEAN.replace(".", ","), "line 1: could not convert"),
    "table.csv": (CLEAN.replace(" ", ","), "line 1: expected a word"),
    "nan.txt": (CLEAN + "odd nan 1\n", "line 4: a number is NaN or infinite"),
    "huge.txt": (CLEAN + "odd 1e99 1\n", "line 4: a number is NaN or infinite"),
    "legacy.txt": (CLEAN.encode("cp1252"), "line 2: .*must be UTF-8"),
    "wide.txt": (CLEAN.encode("utf-16"), "line 1: .*must be UTF-8"),
    "model.bin": (b"3 2\nthe \x00\x00\x80?\x00\x00\x00@\n", "line 2: .*not its .bin"),
    "empty.txt": ("", "no word of the training texts"),
    "other.txt": ("suppe 1 2\n", "no word of the training texts"),
    "cut.gz": (gzip.compress(CLEAN.encode())[:-12], "Could not read the vectors"),
    "not.zip": (CLEAN, "Could not read the vectors"),
    "several.zip": (zipped(CLEAN, CLEAN), "holds 2 files"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_file_is_refused_with_its_cause(read, name):
    content, message = FAULTS[name]
    with pytest.raises(UserError, match=message):
        read(content, name=name)


@pytest.fixture
def glove(tmp_path, monkeypatch):
    """A loopback server in the place of Stanford's. It counts its requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(server.body)

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.status, server.body = 0, 200, zipped(CLEAN)
    (tmp_path / "published.zip").write_bytes(server.body)
    monkeypatch.setenv("ABSAZOO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(vector_files, "GLOVE_URL", f"http://127.0.0.1:{server.server_port}/g.zip")
    monkeypatch.setattr(vector_files, "GLOVE_SHA256", file_sha256(tmp_path / "published.zip"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        yield server
        server.shutdown()


def test_glove_is_downloaded_once_and_serves_any_training_words(glove, tmp_path, monkeypatch):
    monkeypatch.setattr(vector_files, "COMMONEST", 1)
    for text, rows in [("Soup", [0, 2]), ("café", [0, 1])]:
        table, words = read_vectors("glove", [text])
        assert words == [WORDS[row] for row in rows]
        assert torch.equal(table, TABLE[rows])
        table.zero_()  # as training may: the cache must not change
    assert glove.requests == 1
    assert not list((tmp_path / "cache").rglob("*.zip"))


@pytest.mark.parametrize(
    ("status", "body"), [(404, b""), (200, zipped("the 7 7\n"))], ids=["absent", "altered"]
)
def test_a_failed_or_altered_download_leaves_nothing_behind(glove, status, body):
    sound, glove.status, glove.body = glove.body, status, body
    with pytest.raises(UserError, match=r"(?s)Could not download.*give its path"):
        read_vectors("glove", ["the"])
    glove.status, glove.body = 200, sound
    assert torch.equal(read_vectors("glove", ["the"])[0], TABLE)


@pytest.mark.parametrize("name", ["table.f32", "words.json"])
def test_a_damaged_cache_says_how_to_mend_it(glove, tmp_path, name):
    read_vectors("glove", ["the"])
    [path] = (tmp_path / "cache").rglob(name)
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(UserError, match="delete it to download GloVe again"):
        read_vectors("glove", ["the"])


def test_a_model_trained_on_glove_loads_without_it(glove, tmp_path, monkeypatch):
    run = absazoo.run("lstm", "demo", encoder="glove", epochs=1, limit=16, hidden_size=4)
    monkeypatch.setenv("ABSAZOO_CACHE", str(tmp_path / "another"))
    scores = absazoo.evaluate(run["run_dir"], "demo")
    assert scores["accuracy"] == run["test"]["accuracy"]
    assert glove.requests == 1
