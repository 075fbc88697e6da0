"""MfeGCN's twins, with the tiny WordNet."""

import hashlib
import os
import shutil
from dataclasses import replace

import pytest

from tests.samples import write_rows
from textgraph_tui.config.settings import GraphSettings, ProtocolSettings
from textgraph_tui.corpus.resources.synonyms import WORDNET, SynonymReplacement, WordNet, rewritten
from textgraph_tui.corpus.text.vocabulary import RawTokens
from textgraph_tui.pipeline.train import train
from textgraph_tui.runs import layout
from textgraph_tui.runs.arrays import load_arrays
from textgraph_tui.runs.run import Run

ROWS = [
    {"id": "one", "text": "A big Apple!", "label": "x", "split": "train"},
    {"id": "two", "text": "iron, plum", "label": "y", "split": "train"},
    {"id": "three", "text": "fe fe fe", "label": "y", "split": "validation"},
    {"id": "four", "text": "fe large", "label": "x", "split": "test"},
]
SHORT = {"epochs": 1, "joint_epochs": 1, "least_updates": 1}


def choose(*texts):
    raw = RawTokens(texts, GraphSettings().recipe)
    tokens = raw.encode(vocabulary := raw.vocabulary(GraphSettings())).tokens
    return SynonymReplacement.choose(tokens, vocabulary, WordNet().synonyms), tokens


def test_each_word_takes_its_commonest_synonym():
    text = "A very big Apple: iron, iron, Fe & plum"
    replacement, tokens = choose(text)
    twin = "A very large pear: fe, fe, iron & plum"
    assert rewritten(text, replacement.synonyms, replacement.vocabulary.tokenizer) == twin
    assert replacement.added_words == 2
    expected = replacement.vocabulary.encode([twin]).tokens
    assert replacement.tokens(tokens).ids.tolist() == expected.ids.tolist()


def test_half_a_contraction_is_no_word():
    assert choose("ca n't")[0].synonyms == {}


def test_a_phrase_is_no_synonym():
    assert "pome_fruit" in WordNet().synonyms("pear")
    assert choose("pear")[0].synonyms == {"pear": "apple"}


def test_only_training_documents_are_scored_from_and_rewritten(textgraph, request_for, tmp_path):
    data, protocol = write_rows(tmp_path / "data.jsonl", ROWS), ProtocolSettings(transductive=True)
    folder, record = train(request_for(data, "mfegcn", SHORT, protocol=protocol))
    # "fe" is the commoner in the corpus, but not in training, so WordNet's order decides.
    assert Run(folder).synonyms == {"apple": "pear", "big": "large", "iron": "ferrum"}
    twins = [textgraph("inspect", folder, row["id"], "--json").json["twin"] for row in ROWS]
    assert twins == ["A large pear!", "ferrum, plum", None, None]
    assert "A large pear!" in textgraph("inspect", folder, "one").out

    weights = load_arrays(folder / layout.WEIGHTS)
    assert (record.added_words, record.request.graph.weighting) == (2, "bm25+")
    assert len(weights["bank"]) == len(ROWS) + 2
    assert len(weights["messages"]) == len(Run(folder).corpus.vocabulary) + 2


def test_both_ablations_are_settings(request_for, tmp_path):
    data, graph = write_rows(tmp_path / "data.jsonl", ROWS), GraphSettings(weighting="tfidf")
    folder, record = train(request_for(data, "mfegcn", SHORT | {"twins": False}, graph=graph))
    assert (record.added_words, record.request.graph.weighting) == (None, "tfidf")
    assert len(load_arrays(folder / layout.WEIGHTS)["bank"]) == len(ROWS) - 1  # no test text


@pytest.fixture
def no_wordnet(monkeypatch):
    monkeypatch.setattr("nltk.data.path", [])


@pytest.mark.usefixtures("no_wordnet")
def test_a_missing_wordnet_is_fetched_by_the_command_that_the_message_gives(
    textgraph, separable, encoder, nltk_data, tmp_path, monkeypatch
):
    outcome = textgraph("train", separable, "--model", "mfegcn", "--encoder", encoder)
    assert (outcome.code, "textgraph fetch wordnet" in outcome.err) == (2, True)

    real = WORDNET.files["archive"]
    path = tmp_path / "mirror" / real.repository / real.commit / real.path
    shutil.make_archive(path.with_suffix(""), "zip", nltk_data / "corpora", "wordnet")
    tiny = replace(real, sha256=hashlib.sha256(path.read_bytes()).hexdigest())
    monkeypatch.setitem(WORDNET.files, "archive", tiny)
    monkeypatch.setenv("TEXTGRAPH_MIRROR", (tmp_path / "mirror").as_uri())
    usual = os.umask(0o002)  # Ubuntu's, under which NLTK would refuse an ordinary new file
    try:
        assert textgraph("fetch", "wordnet").code == 0
    finally:
        os.umask(usual)
    assert WordNet().synonyms("iron") == ["ferrum", "fe"]
