import gzip
import hashlib
import random
import re
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.known.download import fetch
from textgraph_tui.corpus.known.manifests import KnownCorpus, RemoteFile, find_corpus, known_corpora
from textgraph_tui.corpus.resources.synonyms import WORDNET
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import TextgraphError


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class _GzipEncoded(_Quiet):
    def end_headers(self):
        if self.path.endswith(".gz"):
            self.send_header("Content-Encoding", "gzip")
        super().end_headers()


class _Endless(_Quiet):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        with suppress(OSError):
            while True:
                self.wfile.write(bytes(1 << 16))


CONTENT = random.Random(0).randbytes(600_000)
FILE = RemoteFile("a/b", "c", "d.bin", len(CONTENT), hashlib.sha256(CONTENT).hexdigest())
CORPUS = KnownCorpus("random", "", "", "", files={"only": FILE})


@pytest.fixture
def serve(monkeypatch):
    servers = []

    def start(folder, handler=_Quiet):
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("TEXTGRAPH_MIRROR", f"http://127.0.0.1:{server.server_port}")

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize("name", ["r8", "r52", "ohsumed", "mr", "20ng"])
def test_a_fetched_corpus_has_the_published_documents(textgraph, serve, corpora, name):
    serve(corpora / "upstream")
    assert textgraph("fetch", name).code == 0
    fetched = list(Source(name, ReadSettings()))
    published = list(Source(str(corpora / f"{name}.jsonl.gz"), ReadSettings()))
    assert [each[2:] for each in fetched] == [each[2:] for each in published]
    assert len(fetched) == find_corpus(name).documents
    assert fetched[-1].text.split()[-5:] == published[-1].text.split()[-5:]


def test_a_damaged_download_is_fetched_again(textgraph, serve, corpora):
    serve(corpora / "upstream")
    textgraph("fetch", "r8")
    find_corpus("r8").files["index"].local.write_text("damaged")
    assert textgraph("check", "r8", "--json").json["documents"] == 7674


def test_a_wrong_checksum_keeps_nothing(textgraph, serve, tmp_path, home):
    for file in find_corpus("r8").files.values():
        path = tmp_path / "mirror" / file.repository / file.commit / file.path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("something else")
    serve(tmp_path / "mirror")
    outcome = textgraph("fetch", "r8")
    assert (outcome.code, "checksum" in outcome.err) == (1, True)
    assert not list(home.glob("downloads/*"))


def test_a_missing_file_names_the_address_and_the_remedy(textgraph, serve, tmp_path):
    serve(tmp_path)
    outcome = textgraph("fetch", "r8")
    assert outcome.code == 1
    assert all(part in outcome.err for part in ("127.0.0.1", "404", "TEXTGRAPH_MIRROR"))


@pytest.mark.parametrize("handler", [None, _Quiet, _GzipEncoded])
@pytest.mark.parametrize("gzipped", [False, True])
def test_each_kind_of_mirror_gives_the_file(serve, tmp_path, monkeypatch, handler, gzipped):
    path = tmp_path / ("a/b/d.bin.gz" if gzipped else "a/b/c/d.bin")
    path.parent.mkdir(parents=True)
    path.write_bytes(gzip.compress(CONTENT) if gzipped else CONTENT)
    monkeypatch.setenv("TEXTGRAPH_MIRROR", tmp_path.as_uri())
    if handler:
        serve(tmp_path, handler)
    events = []
    fetch(CORPUS, events.append)
    assert list(FILE.local.parent.iterdir()) == [FILE.local]
    assert (FILE.local.read_bytes(), FILE.local.stat().st_mode) == (CONTENT, path.stat().st_mode)
    fractions = [event.fraction for event in events]
    assert fractions == sorted(fractions)
    assert 0 < fractions[0] < fractions[-1] == 1
    path.unlink()
    fetch(CORPUS)  # an intact file is not asked for again


def test_an_endless_download_is_cut_off(serve, tmp_path, home):
    serve(tmp_path, _Endless)
    with pytest.raises(TextgraphError, match="checksum"):
        fetch(CORPUS)
    assert not list(home.glob("downloads/*"))


@pytest.mark.parametrize(("served", "cause"), [(True, "404"), (False, "No such file")])
def test_a_failure_gives_its_own_cause(serve, tmp_path, monkeypatch, served, cause):
    monkeypatch.setenv("TEXTGRAPH_MIRROR", tmp_path.as_uri())
    if served:
        serve(tmp_path)
    try:
        raise KeyError("the caller's")
    except KeyError:
        with pytest.raises(TextgraphError, match=f"{cause}.* or .*{cause}.*TEXTGRAPH_MIRROR"):
            fetch(CORPUS)


def test_every_file_is_pinned_to_a_commit():
    for corpus in (*known_corpora().values(), WORDNET):
        assert "." not in corpus.name  # `Source` would take it for a file
        for file in corpus.files.values():
            assert re.fullmatch("[0-9a-f]{40}", file.commit), corpus.name


def test_every_manifest_has_its_credit_and_terms(textgraph):
    listed = textgraph("datasets", "--json").json
    names = {"pydoc", "20ng", "r8", "r52", "ohsumed", "mr", "imdb", "dblp"}
    assert {each["name"] for each in listed} == names
    assert all(each["credit"] and each["terms"] for each in listed)
    assert [each["name"] for each in listed if each["available"]] == ["pydoc"]


def test_the_built_in_corpus_needs_no_download(textgraph):
    run = textgraph("train", "pydoc", "--model", "linear", "--json").json
    assert run["validation"]["accuracy"] > 0.8
