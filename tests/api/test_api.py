"""The Python API, and the estimator in scikit-learn's own tools."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer

import textgraph_tui as tg
from tests.samples import separable_rows, tagged_rows

TEXTS, LABELS = ([row[key] for row in separable_rows()] for key in ("text", "label"))


def test_every_public_name_is_there_and_none_is_imported_early():
    assert all(getattr(tg, name).__name__ == name for name in tg.__all__)
    code = "import sys, textgraph_tui; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_graph_is_the_one_that_the_command_writes(textgraph, separable, tmp_path):
    textgraph("build-graph", separable, "--window", 3, "-o", "theirs.npz")
    tg.save_graph(graph := tg.build_graph(tg.read(separable), tg.GraphSettings(window=3)), "a.npz")
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "theirs.npz").read_bytes()
    loaded = tg.load_graph("a.npz")
    assert (loaded.ids, loaded.words, loaded.settings) == (graph.ids, graph.words, graph.settings)
    assert (loaded.adjacency != graph.adjacency).nnz == 0


def test_documents_in_memory_train_load_and_predict(separable):
    trained = tg.train(tg.read(separable), "linear", {"c": 2}, output="run")
    record = tg.load("run").run.record
    assert (record.test.accuracy, record.test.documents, record.request.settings.c) == (1, 30, 2)
    new = ["iron and zinc", tg.Document("mine", "a ripe plum")]
    assert [(each.id, each.label) for each in tg.predict("run", new)] == [
        ("0", "metal"),
        ("mine", "fruit"),
    ]
    assert tg.predict(trained, new) == tg.predict("run", new)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tg.train(TEXTS), "No document has a label"),
        (lambda: tg.train(TEXTS, settings={"depth": 2}), 'no setting "depth"'),
        (lambda: tg.build_graph(["a", float("nan")]), "Item 1 is a float"),
        (lambda: tg.build_graph([tg.Document("a", "x")] * 2), "repeats the id"),
        (lambda: tg.build_graph({"text": TEXTS}), "not a dict"),
        (lambda: tg.train([tg.Document("a", "x", object())]), "a label cannot be"),
        (lambda: tg.predict("run", "one text"), "in a list"),
        (lambda: tg.predict("run", Path("new.csv")), "use predict_file"),
        (lambda: tg.predict(tg.TextGraphClassifier(), TEXTS), "estimator's `save`"),
        (lambda: tg.explain("run", TEXTS), "one text, not a list"),
        (lambda: tg.train(TEXTS, LABELS), "Labels go in the data"),
        (lambda: tg.train(TEXTS, classes=["fruit"]), "classes should be a name or a path"),
    ],
)
def test_a_mistake_raises_with_its_cause(call, message):
    with pytest.raises(tg.InputError, match=message):
        call()


def test_the_estimator_works_in_a_pipeline_under_cross_validation():
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), tg.TextGraphClassifier(threads=1))
    assert cross_val_score(pipeline, np.array(TEXTS), LABELS, cv=2).min() > 0.95


def test_a_grid_search_reaches_the_flags_and_the_settings():
    grid = {"max_words": np.array([1, 100]), "settings__c": np.array([0.5])}
    search = GridSearchCV(tg.TextGraphClassifier("linear"), grid, cv=2, scoring="neg_log_loss")
    best = search.fit(TEXTS, LABELS).best_estimator_
    assert (best.max_words, best.settings) == (100, {"c": 0.5})
    best.save("run")
    assert tg.load("run").run.record.request.settings.c == 0.5


@pytest.mark.parametrize("model", ["linear", "textgcn"])
def test_classes_keep_their_type_and_order_through_a_pickle(model, home):
    numbers = [{"fruit": 10, "metal": 2, "music": -1}[label] for label in LABELS]
    fitted = tg.TextGraphClassifier(model, threads=1).fit(TEXTS, numbers)
    probabilities = fitted.predict_proba(new := ["plum pear", "zinc iron", "harp oboe"])
    copy = pickle.loads(pickle.dumps(fitted))
    assert (copy.classes_.tolist(), copy.predict(new).tolist()) == ([-1, 2, 10], [10, 2, -1])
    assert probabilities.argmax(axis=1).tolist() == [2, 1, 0]
    np.testing.assert_array_equal(copy.predict_proba(new), probabilities)
    assert not (home / "runs").exists()
    with pytest.raises(NotFittedError):
        clone(fitted).predict(new)


def test_the_estimator_takes_several_labels():
    rows = tagged_rows()
    texts, y = (
        [row["text"] for row in rows],
        MultiLabelBinarizer().fit_transform(row["labels"] for row in rows),
    )
    assert tg.TextGraphClassifier("linear").fit(texts, y).score(texts, y) > 0.9


def test_documents_may_have_numpys_values_and_a_splits_name():
    rows = zip(np.arange(len(TEXTS)), TEXTS, LABELS, strict=True)
    documents = [
        tg.Document(at, text, np.array([label, "all"]), "train") for at, text, label in rows
    ]
    with pytest.warns(UserWarning, match="no test documents"):
        trained = tg.train(documents, "linear", protocol=tg.ProtocolSettings(seed=np.int64(1)))
    assert (trained.classes, trained.run.record.test) == (["all", "fruit", "metal", "music"], None)


def test_a_fit_that_fails_leaves_the_estimator_as_it_was():
    fitted = tg.TextGraphClassifier("linear").fit(TEXTS, LABELS)
    for y in (["one"] * len(TEXTS), [np.nan] * len(TEXTS)):
        with pytest.raises((tg.InputError, ValueError)):
            fitted.fit(TEXTS, y)
    assert fitted.predict(np.array([["plum"]])).tolist() == ["fruit"]


@pytest.mark.parametrize("columns", [2, 3])
def test_roc_auc_scores_any_number_of_label_columns(columns):
    rows = tagged_rows()
    y = MultiLabelBinarizer().fit_transform(row["labels"] for row in rows)[:, :columns]
    texts = [row["text"] for row in rows]
    estimator = tg.TextGraphClassifier("linear")
    assert cross_val_score(estimator, texts, y, cv=2, scoring="roc_auc").min() > 0.9


def test_log_probabilities_and_decisions_agree_with_probabilities():
    fitted = tg.TextGraphClassifier("linear").fit(TEXTS, [each == "fruit" for each in LABELS])
    probabilities = fitted.predict_proba(TEXTS)
    np.testing.assert_allclose(np.exp(fitted.predict_log_proba(TEXTS)), probabilities, atol=1e-6)
    np.testing.assert_array_equal(fitted.decision_function(TEXTS) > 0, fitted.predict(TEXTS))


def test_the_estimator_takes_records_and_a_list_of_one_text_column():
    records = [{"body": text} for text in TEXTS]
    fitted = tg.TextGraphClassifier("linear", text_column=["body"]).fit(records, LABELS)
    assert fitted.predict(["plum pear"]) == fitted.predict([{"body": "plum pear"}]) == ["fruit"]


def test_every_function_of_a_run_takes_a_classifier_and_refuses_a_model_file(own_run):
    classifier = tg.load(own_run())
    first, label = classifier.run.corpus.ids[0], classifier.classes[0]
    assert tg.class_profile(classifier, label) == tg.class_profile(classifier.path, label)
    tg.mark(classifier, first, 7)
    assert tg.undo(classifier).edits[0].label == "7"
    exported = tg.load(tg.export_model(classifier, "model.safetensors").path)
    for function in (tg.mistakes, tg.findings, tg.coverage, tg.retrain):
        with pytest.raises(tg.InputError, match="is a model file"):
            function(exported)
