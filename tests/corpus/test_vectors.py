import gzip

import numpy as np
import pytest

from tests.samples import TOPICS
from textgraph_tui.config.settings import PRESETS
from textgraph_tui.corpus.resources.pretrained import read_pretrained
from textgraph_tui.corpus.text.vocabulary import Vocabulary

VOCABULARY = Vocabulary(["apple", "été", "paris", "absent"], PRESETS["default"])
VECTORS = {"Apple": [9, 9], "apple": [1, 2], "été": [-3, 0.5], "Paris": [5, 6], "other": [7, 8]}
GLOVE = "".join(f"{word} {a} {b}\n" for word, (a, b) in VECTORS.items()).encode()
BINARY = b"5 2\n" + b"".join(
    f"{word} ".encode() + np.array(vector, "<f4").tobytes() + b"\n"
    for word, vector in VECTORS.items()
)


def read(path, content, extra=0):
    path.write_bytes(content)
    found = read_pretrained(str(path), VOCABULARY, extra)
    return dict(zip(found.words, found.vectors.tolist(), strict=True))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE),
        ("glove.txt.gz", gzip.compress(GLOVE, mtime=0)),
        ("windows.txt", b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b"\r\n") + b"\r\n"),
        ("spaced.txt", GLOVE + b". . . 1 1\nat name@example.org 1 1"),
        ("word2vec.vec", b"5 2\n" + GLOVE.replace(b"\n", b" \n")),
        ("word2vec.bin", BINARY),
        ("word2vec.bin.gz", gzip.compress(BINARY, mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_format_gives_the_same_vectors(tmp_path, name, content):
    assert read(tmp_path / name, content) == {"apple": [1, 2], "été": [-3, 0.5], "paris": [5, 6]}


def test_other_words_come_only_when_asked_for(tmp_path):
    assert read(tmp_path / "glove.txt", GLOVE + b"later 1 1\n", extra=1).keys() == {
        *("apple", "été", "paris", "other")
    }


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"", "it is empty"),
        ("a.txt", GLOVE[:-3], "line 5 has 1 number, not 2"),
        ("a.txt", GLOVE + b"pear 1 2 3\n", "line 6 has 3 numbers"),
        ("a.txt", GLOVE.replace(b"1 2", b"1 two"), "line 2 has something that is not a number"),
        ("a.txt", GLOVE.replace(b"1 2", b"1 nan"), "not finite"),
        ("a.vec", b"6 2\n" + GLOVE, "its header says 6"),
        ("a.bin", BINARY[:-5], "it ends after 4 words of 5"),
        ("a.bin", GLOVE, "does not begin with"),
        ("a.txt", BINARY, "must end in .bin"),
        ("a.txt.gz", gzip.compress(GLOVE, mtime=0)[:-9], "not a whole gzip file"),
        ("a.txt", b"unheard 1 2\n", "none of the corpus's words"),
        ("missing.txt", None, "neither a file nor an installed spaCy model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused_before_training(
    textgraph, separable, tmp_path, name, content, cause
):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    refused = textgraph("train", separable, "-m", "cnn", "--vectors", name, "-o", "run")
    assert (refused.code, cause in refused.err) == (2, True), refused.err
    assert not (tmp_path / "run").exists()


def test_frozen_vectors_label_a_word_that_training_never_saw(textgraph, separable, tmp_path):
    unseen = {"fruit": "quince", "metal": "cobalt", "music": "bassoon"}
    lines = [
        f"{word} {' '.join(str(int(other == label)) for other in TOPICS)}\n"
        for label, words in TOPICS.items()
        for word in (*words, unseen[label])
    ]
    (tmp_path / "topics.txt").write_text("".join(lines))
    trained = textgraph(
        "train", separable, "-m", "texting", "--vectors", "topics.txt", "--json"
    ).json
    assert trained["vectors"].startswith("topics.txt, for 6")
    (tmp_path / "topics.txt").unlink()
    typed = "\n".join(unseen.values()).encode()
    predicted = textgraph("predict", trained["run"], "-", "--json", stdin=typed).json_lines
    assert [each["label"] for each in predicted] == list(unseen)


def test_a_spacy_model_gives_its_vectors(tmp_path):
    spacy = pytest.importorskip("spacy")
    pipeline = spacy.blank("en")
    for word, vector in VECTORS.items():
        pipeline.vocab.set_vector(word, np.array(vector, np.float32))
    pipeline.to_disk(tmp_path / "model")
    for _ in ("read", "cached"):
        found = read_pretrained(str(tmp_path / "model"), VOCABULARY)
        assert found.words == ["apple", "été", "paris"]
        assert found.vectors.tolist() == [[1, 2], [-3, 0.5], [5, 6]]


def test_a_run_says_where_its_vectors_came_from(textgraph, separable):
    short = ["train", separable, "-m", "lstm", "--set", "epochs=1"]
    assert "derived from the corpus's PMI graph" in textgraph(*short).out
    assert textgraph(*short, "--vectors", "random", "--json").json["vectors"] == "random"
