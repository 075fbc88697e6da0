"""Against figures that were published for the real corpora."""

import hashlib
from itertools import islice, pairwise

import pytest

from tests.corpus.reference_tokenizers import REFERENCES
from textgraph_tui.config.settings import GraphSettings, ReadSettings
from textgraph_tui.corpus.known.manifests import find_corpus
from textgraph_tui.corpus.source import Source
from textgraph_tui.corpus.text.vocabulary import RawTokens

# Words, tokens, and how the checksum of the TextGCN authors' cleaned file begins.
CLEANED = {
    "20ng": (42_757, 4_169_809, "0d10bddcfa2a814d"),
    "r8": (7_688, 504_345, "5324d029f2b625ba"),
    "r52": (8_892, 635_361, "e8b0927ccd743425"),
    "ohsumed": (14_157, 1_005_051, "400c3f04cb9b9296"),
    "mr": (18_764, 217_354, "63d474f2a8251d40"),
    "imdb": (40_593, 7_080_343, "9adfab48fdf48970"),
    "dblp": (25_550, 693_659, "7e25db82221c50cb"),
}


@pytest.mark.parametrize("name", CLEANED)
def test_the_papers_preset_gives_their_vocabulary(corpora, name):
    settings = GraphSettings(preset=find_corpus(name).preset)
    source = Source(str(corpora / f"{name}.jsonl.gz"), ReadSettings())
    raw = RawTokens((document.text for document in source), settings.recipe)
    vocabulary = raw.vocabulary(settings)
    tokens = raw.encode(vocabulary).tokens
    words = [vocabulary.words[word] for word in tokens.ids.tolist()]
    cleaned = "\n".join(" ".join(words[start:end]) for start, end in pairwise(tokens.offsets))
    digest = hashlib.sha256(cleaned.encode()).hexdigest()[:16]
    assert (len(vocabulary), len(words), digest) == CLEANED[name]


@pytest.mark.parametrize(
    ("flags", "edges"), [([], 1_420_880), (["--counting", "windows"], 1_395_684)]
)
def test_the_graph_of_r8(textgraph, corpora, monkeypatch, flags, edges):
    monkeypatch.setenv("TEXTGRAPH_MIRROR", (corpora / "upstream").resolve().as_uri())
    report = textgraph("build-graph", "r8", "-o", "g.npz", "--json", *flags).json
    counts = [report[key] for key in ("documents", "words", "document_edges", "word_edges")]
    assert counts == [7_674, 7_688, 323_670, edges]


def test_chinese_trains_and_predicts_with_no_flags(textgraph, corpora, tmp_path):
    # Every eighth review keeps this quick, and has the empty one.
    rows = list(Source(str(corpora / "chnsenticorp-hotel.jsonl.gz"), ReadSettings()))[6::8]
    assert any(not row.text for row in rows)
    (tmp_path / "hotels.jsonl").write_bytes(b"".join(row.json_line() for row in rows))
    run = textgraph("train", "hotels.jsonl", "--json").json
    assert run["validation"]["accuracy"] > 0.75
    texts = "房间很干净，服务很好，非常满意\n太差了，又脏又吵，再也不住了\n".encode()
    predictions = textgraph("predict", run["run"], "-", "--json", stdin=texts).json_lines
    assert [each["label"] for each in predictions] == ["1", "0"]


@pytest.mark.parametrize("name", ["R8", "R52", "ohsumed", "mr", "20ng"])
def test_the_authors_files_read_as_they_are(corpora, name):
    index = corpora / f"upstream/yao8839836/text_gcn/data/{name}.txt.gz"
    theirs = Source(str(index), ReadSettings(encoding="latin-1")).read()
    ours = Source(str(corpora / f"{name.lower()}.jsonl.gz"), ReadSettings()).read()
    assert [(each.text.split(), each.label, each.split) for each in theirs] == [
        (each.text.split(), each.label, each.split) for each in ours
    ]


def test_the_hotel_reviews_read_as_they_are(corpora):
    [path] = corpora.glob("upstream/SophonPlus/**/*.csv.gz")
    theirs, ours = (
        [(each.text, each.label) for each in Source(str(data), ReadSettings())]
        for data in (path, corpora / "chnsenticorp-hotel.jsonl.gz")
    )
    assert theirs == ours


@pytest.mark.parametrize("name", ["nsmc-sample", "chnsenticorp-hotel", "tweeteval-emoji"])
def test_other_scripts_give_the_references_tokens(corpora, name):
    source = Source(str(corpora / f"{name}.jsonl.gz"), ReadSettings())
    texts = [document.text for document in islice(source, 1500)]
    raw = RawTokens(texts, GraphSettings().recipe)
    expected = [span.token for text in texts for span in REFERENCES["unicode"].spans(text)]
    assert [raw.words[word] for word in raw.tokens.ids.tolist()] == expected
