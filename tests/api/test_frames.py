"""pandas and Polars frames, and Hugging Face datasets, wherever Python takes documents."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import textgraph_tui as tg
from tests.samples import separable_rows
from textgraph_tui import _alias

ROWS = [{"Body": row["text"], "Category": row["label"]} for row in separable_rows(12)]
TEXTS, LABELS = ([row[key] for row in ROWS] for key in ROWS[0])
FRAMES = pytest.mark.parametrize(
    "frame",
    [pd.DataFrame, lambda rows: pd.DataFrame(rows).convert_dtypes(), pl.DataFrame, pl.LazyFrame],
    ids=["pandas", "nullable pandas", "polars", "lazy polars"],
)


@FRAMES
def test_a_frame_is_read_as_a_file_is(frame):
    rows = [
        {"Ticket ID": "T1", "message": "one", "label": 1, "tags": ["a"]},
        {"Ticket ID": "T2", "message": None, "label": None, "tags": []},
    ]
    documents = tg.read(frame(rows))
    assert documents == [tg.Document("T1", "one", "1"), tg.Document("T2", "")]
    assert documents[0].columns == {"Ticket ID": "T1", "tags": '["a"]'}


def test_pandas_keeps_its_named_index_and_its_array_cells():
    frame = pd.DataFrame({"text": ["a", "b"], "labels": [np.array(["x", "y"]), np.nan]})
    frame.index = pd.Index(["first", "second"], name="id")
    assert tg.read(frame) == [tg.Document("first", "a", ("x", "y")), tg.Document("second", "b")]


def test_a_frame_gets_an_answer_for_each_row():
    classifier = tg.train(pd.DataFrame(ROWS), "linear", report=lambda _: None)
    texts = ["apple plum", "", "iron zinc"]
    for new in (pl.DataFrame({"n": [1, 2, 3], "body": texts}), pd.DataFrame({"words": texts})):
        assert np.array_equal(classifier.probabilities(new), classifier.probabilities(texts))
        assert [each.label for each in tg.predict(classifier, new)][::2] == ["fruit", "metal"]
        assert len(list(classifier.predict(new))) == 3
    with pytest.raises(tg.InputError, match='no column "text"'):
        classifier.probabilities(pd.DataFrame({"a": texts, "b": texts}))


class Dataset:
    """Stands in for Hugging Face's, whose package has the name of this repository's datasets/."""

    features = {"text": object(), "label": SimpleNamespace(names=["neg", "pos"])}

    def __init__(self, **labels):
        self.rows = [{"text": text, "label": label} for text, label in labels.items()]

    def __iter__(self):
        return iter(self.rows)


def test_a_dataset_gives_class_names_and_splits():
    assert [each.label for each in tg.read(Dataset(a=-1, b=np.int64(1)))] == [None, "pos"]
    both = tg.read({"train": Dataset(a=0), "test": Dataset(b=1)})
    assert both == [("0", "a", "neg", tg.Split.TRAIN), ("1", "b", "pos", tg.Split.TEST)]


@pytest.mark.parametrize(
    "y",
    [
        [None, *LABELS[1:]],
        pd.Series([np.nan, *LABELS[1:]]),
        pd.Series([None, *LABELS[1:]], dtype="string"),
        pl.Series([None, *LABELS[1:]]),
    ],
)
def test_the_estimator_takes_a_missing_label_as_unlabelled(y):
    fitted = tg.TextGraphClassifier("linear").fit(TEXTS, y)
    assert fitted.classes_.tolist() == ["fruit", "metal", "music"]
    assert fitted.score(TEXTS, y) == 1


def test_the_estimator_keeps_labels_that_a_file_would_merge():
    y = [{"fruit": "1", "metal": "1.0", "music": "[1]"}[label] for label in LABELS]
    assert tg.TextGraphClassifier("linear").fit(TEXTS, y).predict(TEXTS).tolist() == y


def test_the_estimator_joins_columns_and_uses_features():
    frame = pd.DataFrame({"title": "hello", "body": TEXTS, "desk": ["a", "b"] * 18, "label": "x"})
    y = frame["desk"].str.upper()
    fitted = tg.TextGraphClassifier("linear", text_column=["title", "body"], feature_column="desk")
    restored = pickle.loads(pickle.dumps(fitted.fit(frame, y)))
    assert restored.score(frame.assign(body=""), y) == 1
    with pytest.raises(ValueError, match='no column "desk"'):
        restored.predict(frame.drop(columns="desk"))


def test_the_short_package_name_has_the_same_objects():
    assert _alias.__all__ == tg.__all__
    assert _alias.train is tg.train
