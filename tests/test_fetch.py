import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from textgraph_tui.corpus.known import find_corpus
from textgraph_tui.corpus.source import Source
from textgraph_tui.settings import ReadSettings


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    servers = []

    def start(folder):
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=folder))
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


def test_every_manifest_has_its_credit_and_terms(textgraph):
    listed = textgraph("datasets", "--json").json
    names = {"pydoc", "20ng", "r8", "r52", "ohsumed", "mr", "imdb", "dblp"}
    assert {each["name"] for each in listed} == names
    assert all(each["credit"] and each["terms"] for each in listed)
    assert [each["name"] for each in listed if each["available"]] == ["pydoc"]


def test_the_built_in_corpus_needs_no_download(textgraph):
    run = textgraph("train", "pydoc", "--model", "linear", "--json").json
    assert run["validation"]["accuracy"] > 0.8
