"""The default model with enough labels that it stacks its base learners."""

import random
import threading

import numpy as np
import pytest
from scipy.optimize import minimize

from tests.samples import write_rows
from textgraph_tui.analysis.explain import attribute_text
from textgraph_tui.classification.label_spaces import MULTICLASS, MULTILABEL
from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.config.size_limits import ShardSize
from textgraph_tui.events import EpochEnded, LearnerAdded
from textgraph_tui.models.graph_linear.blend import Blend
from textgraph_tui.models.graph_linear.learners import _weighted_scatter
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.models.graph_linear.sharding import Committee
from textgraph_tui.pipeline.train import resume, train
from textgraph_tui.runs import layout
from textgraph_tui.runs.arrays import load_arrays
from textgraph_tui.runs.classifier import Classifier
from textgraph_tui.runs.run import Run

SETTINGS = {"width": 16}


def topical_rows(count, classes):
    """Each text has some words of its class among common ones. A fifth of them are for testing."""
    draw = random.Random(0)
    for number in range(count):
        label = number % classes
        words = [f"t{label}x{draw.randrange(8)}" for _ in range(draw.randint(1, 3))]
        words += [f"w{draw.randrange(60)}" for _ in range(6)]
        split = "test" if number >= 0.8 * count else "train"
        yield {"text": " ".join(words), "label": f"c{label}", "split": split}


@pytest.fixture(scope="module")
def fit(request_for, tmp_path_factory):
    def run(rows, report=lambda event: None, settings=SETTINGS, **groups):
        folder = tmp_path_factory.mktemp("stacking")
        data = write_rows(folder / "data.jsonl", list(rows))
        request = request_for(data, "graph-linear", settings, **groups)
        return Run(train(request, folder / "run", report)[0])

    return run


@pytest.fixture(scope="module")
def plain(fit):
    events = []
    return fit(topical_rows(400, 4), events.append), events


def weights_of(run):
    return (run.folder / layout.WEIGHTS).read_bytes()


def assert_explained_exactly(run, text):
    """Returns the explanation of the predicted class against the runner-up."""
    reasons = attribute_text(Classifier(run), text)
    logits = reasons.parts.values.sum(axis=0) + reasons.parts.remainder
    [probabilities] = MULTICLASS.probabilities(logits[None])
    np.testing.assert_allclose(np.log(probabilities), np.log(reasons.probabilities), atol=2e-3)
    return reasons.explain(reasons.ranked[1][0])


def test_each_base_learner_reports_its_out_of_fold_accuracy(plain):
    run, events = plain
    added = [event for event in events if isinstance(event, LearnerAdded)]
    assert [event.step for event in added] == list(range(1, added[0].steps + 1))
    assert added[-1].accuracy > 0.95 > min(event.accuracy_alone for event in added)
    assert_explained_exactly(run, "t1x2 w3 w4 t2x0 t1x5")


def test_a_multi_label_learner_is_scored_alone_at_its_own_threshold(fit):
    rows = list(topical_rows(400, 12))
    for first, second in zip(rows[::10], rows[1::10], strict=True):
        first["text"] += " " + second["text"]
        first["label"] = [first["label"], second["label"]]
    events = []
    fit(rows, events.append)
    alone = {e.learner: e.accuracy_alone for e in events if isinstance(e, LearnerAdded)}
    assert alone["naive Bayes"] > 0.5


def test_threads_change_no_bit(fit, plain):
    threaded = fit(topical_rows(400, 4), compute=ComputeSettings(threads=3))
    assert weights_of(threaded) == weights_of(plain[0])


@pytest.mark.parametrize("last", [LearnerAdded, EpochEnded])
def test_an_interrupt_keeps_a_usable_model_and_resuming_ends_the_same(fit, plain, last):
    def stop(event):
        if isinstance(event, last):
            raise KeyboardInterrupt

    run, events = fit(topical_rows(400, 4), stop), []
    assert run.record.status == "stopped"
    assert run.record.test.accuracy > 0.9
    assert Classifier(run).probabilities(["t2x1 t2x3"]).argmax() == 2
    resume(run.folder, report=events.append)
    assert weights_of(run) == weights_of(plain[0])
    assert any(isinstance(event, LearnerAdded) for event in events) == (last is LearnerAdded)


@pytest.mark.parametrize("collect", [list, iter])
def test_bare_texts_are_predicted(plain, collect):
    predictions = Classifier(plain[0]).predict(collect(["t1x1 t1x2", "t3x1 t3x2"]))
    assert [each.label for each in predictions] == ["c1", "c3"]


def test_scoring_in_chunks_changes_no_probability(plain, limit_sizes):
    classifier, texts = Classifier(plain[0]), [row["text"] for row in topical_rows(50, 4)]
    expected = classifier.probabilities(texts)
    limit_sizes(scored_at_once=7)
    np.testing.assert_allclose(classifier.probabilities(texts), expected, atol=1e-6)


@pytest.mark.parametrize("unusual", [5, 50])
def test_the_weighted_scatter_is_the_direct_sum(unusual):
    draws = np.random.default_rng(0)
    vectors, weights = draws.normal(size=(60, 4)).astype("f4"), np.ones(60, "f4")
    weights[:unusual] = draws.choice([0, 0, 0.5, 3], unusual)
    scatter = _weighted_scatter(vectors, weights, lambda: vectors.T @ vectors)
    np.testing.assert_allclose(scatter, (vectors.T * weights) @ vectors, atol=1e-4)


def test_copies_do_not_leak_across_folds(fit):
    draw, events = random.Random(0), []
    texts = [" ".join(f"w{draw.randrange(500)}" for _ in range(9)) for _ in range(150)]
    rows = [{"text": text, "label": str(at % 2)} for at, text in enumerate(texts)]
    fit(rows * 3, events.append)
    assert max(event.accuracy for event in events if isinstance(event, LearnerAdded)) < 0.7


def test_character_ngrams_label_and_explain_unknown_words(fit):
    draw = random.Random(0)

    def inflected(stem):
        return stem + "".join(draw.choices("가나다라마바사아자차카타파하", k=3))

    rows = [
        {"text": " ".join(map(inflected, [stem, *draw.sample("영화배우감독", 5)])), "label": label}
        for _ in range(250)
        for stem, label in [("좋", "good"), ("싫", "bad")]
    ]
    run = fit(rows)
    explanation = assert_explained_exactly(run, "영나나나나 싫하하하하!")
    assert (explanation.label, explanation.top_words(1)[0][0]) == ("bad", "싫하하하하")
    assert Classifier(run).model.reads_unknown_words()
    without = Classifier(fit(rows, settings=SETTINGS | {"characters": False}))
    assert not without.model.reads_unknown_words()
    # One character is too short to be an n-gram of a known word.
    np.testing.assert_array_equal(*without.probabilities(["싫", "좋"]))


def test_many_classes_get_sparse_tables(fit, limit_sizes):
    limit_sizes(dense_weights=0, batch_weights=0)
    run = fit(topical_rows(800, 40))
    state = load_arrays(run.folder / layout.WEIGHTS)
    assert len(state["scorer.tables.words.data"]) < state["scorer.tables.words.shape"].prod()
    assert run.record.test.accuracy > 0.9
    assert assert_explained_exactly(run, "t37x1 w3 t37x2").label == "c37"


@pytest.fixture
def small_shards(limit_sizes):
    documents = {"sample": 100, "all_views": 120, "sparse_views": 200}
    limit_sizes(**{name: ShardSize(count, 10**6) for name, count in documents.items()})


@pytest.mark.parametrize("labelled", [90, 125, 200, 400])  # beyond none of the sizes, to all
def test_a_corpus_in_shards_is_classified_as_well(fit, small_shards, labelled):
    rows = list(topical_rows(400, 4))
    run = fit(rows[:labelled] + rows[max(labelled, 320) :])
    assert run.record.test.accuracy > 0.9
    assert_explained_exactly(run, "t1x2 w3 w4 t2x0 t1x5")


def test_shards_learn_a_drawn_test_split_whose_nodes_come_last(fit, small_shards):
    run = fit(row | {"split": None} for row in topical_rows(400, 4))
    texts = [f"t{label}x1 t{label}x2 w3" for label in range(4)]
    assert run.record.learnt_test
    assert Classifier(run).probabilities(texts).diagonal().min() > 0.9


def test_shards_with_sparse_tables_are_merged(fit, small_shards, limit_sizes):
    limit_sizes(dense_weights=0)
    assert fit(topical_rows(800, 40)).record.test.accuracy > 0.85


def test_shards_give_the_same_weights_on_other_threads_and_after_resuming(fit, plain, small_shards):
    def stop(event):
        if isinstance(event, EpochEnded) and event.stage == "fitting":
            raise KeyboardInterrupt

    whole, stopped = fit(topical_rows(400, 4)), fit(topical_rows(400, 4), stop)
    assert weights_of(plain[0]) != weights_of(whole) != weights_of(stopped)
    resume(stopped.folder, ComputeSettings(threads=3))
    assert weights_of(stopped) == weights_of(whole)


def test_a_committee_averages_frequent_words_and_keeps_rare_ones():
    def member(weights, precisions, bias, documents):
        scorer = Scorer(np.float32([bias]), {"words": np.float32(weights)[:, None]})
        return Committee(scorer, documents, {"words": np.float32(precisions)})

    merged = member([1, 2], [1e6, 0.5], 4, 30).merged(member([3, 0], [1e6, 0], 8, 10)).scorer
    np.testing.assert_allclose(merged.coefficients["words"].ravel(), [2, 2], rtol=1e-5)
    assert merged.bias == [5]


@pytest.mark.parametrize("space", [MULTICLASS, MULTILABEL])
def test_the_blend_is_the_optimum_that_scipy_finds(space):
    draws = np.random.default_rng(0)
    signal = draws.normal(0, 2, (600, 5))
    targets = MULTICLASS.targets((signal + draws.gumbel(size=signal.shape)).argmax(axis=1), 5)
    scales = {"a": 1, "b": 0.9, "c": -0.3, "d": 0.1}
    scores = {
        k: np.float32(v * signal + draws.normal(size=signal.shape)) for k, v in scales.items()
    }
    ones, soft = dict.fromkeys(scores, 1.0), space.smoothed(targets)

    def loss(point):
        logits = sum(map(np.multiply, point, scores.values())) + point[-1]
        return space.total_loss(logits, soft) + 4 * np.sum((point[:-1] - 1) ** 2)

    best = minimize(
        loss, np.zeros(5), bounds=[(0, None)] * 4 + [(None, None)], tol=1e-9, method="Powell"
    )
    blend = Blend.fit(scores, ones, targets, space, ones)
    assert "c" not in blend.weights
    assert (
        loss(np.array([*(blend.weights.get(k, 0) for k in scores), blend.offset])) < best.fun + 0.2
    )


def test_an_interrupt_leaves_no_thread_behind(fit, plain):
    def stop(event):
        if isinstance(event, LearnerAdded):
            raise KeyboardInterrupt

    threads = threading.active_count()
    run = fit(topical_rows(400, 4), stop, compute=ComputeSettings(threads=2))
    assert threading.active_count() == threads
    resume(run.folder)
    assert weights_of(run) == weights_of(plain[0])
