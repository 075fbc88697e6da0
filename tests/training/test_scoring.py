"""A printed score is one for new text, whatever the labels and however they came about."""

import random
from pathlib import Path

import numpy as np
import pytest

import textgraph_tui as tg
from tests.samples import write_rows
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.events import silent
from textgraph_tui.runs.run import Run
from textgraph_tui.training.label_shift import unseen_false_alarms

WORDS = [f"{a}{b}{c}" for a in "bdfgklmp" for b in "aeiou" for c in ("n", "r", "st", "x", "lt")]


def noisy(count, seed=0, shares=(1, 1, 1), signal=0.3):
    """Texts of ten words, of which about `signal` are of their class's own ten."""
    draw, rows = random.Random(seed), []
    for number, label in enumerate(draw.choices(range(len(shares)), shares, k=count)):
        own = WORDS[10 * label : 10 * label + 10]
        words = [draw.choice(own if draw.random() < signal else WORDS) for _ in range(10)]
        rows.append({"id": f"{seed}-{number}", "text": " ".join(words), "label": f"c{label}"})
    return rows


def blank(rows):
    return [row | {"label": None} for row in rows]


def quota(rows, count, classes):
    return [each for name in classes for each in [r for r in rows if r["label"] == name][:count]]


def train(rows, name="run", model="graph-linear", reading=None, **protocol):
    return tg.train(
        write_rows(Path(f"{name}.jsonl"), rows),
        model,
        output=name,
        reading=reading,
        protocol=tg.ProtocolSettings(**protocol),
        compute=tg.ComputeSettings(threads=1),
        report=silent,
    )


def accuracy(model, rows):
    predictions = tg.predict(model, [row["text"] for row in rows])
    return np.mean(
        [each.label == row["label"] for each, row in zip(predictions, rows, strict=True)]
    )


@pytest.mark.parametrize(
    ("chosen", "model"), [(60, "graph-linear"), (300, "graph-linear"), (60, "linear")]
)
@pytest.mark.parametrize("origin", ["chosen", "model", "group:a"])
def test_only_random_labels_are_scored(chosen, model, origin):
    easy = [row | {"label_origin": origin} for row in noisy(chosen, 1, signal=0.9)]
    drawn = [row | {"label_origin": "random"} for row in noisy(60, 2, signal=0.12)]
    run = train(easy + drawn + blank(noisy(300, 3, signal=0.12)), model=model)
    score = run.run.record.test or run.run.record.validation
    assert (score.documents, score.protocol) == (60, "cross-validation")
    assert score.interval[0] < accuracy(run, noisy(1000, 4, signal=0.12)) < score.interval[1] < 0.9
    assert {each.id[0] for each in tg.mistakes(run)} == {"2"}


@pytest.mark.parametrize("count", [40, 400])
def test_with_no_random_label_there_is_no_score_and_the_remedy_gives_one(textgraph, count):
    rows = [row | {"label_origin": "chosen"} for row in noisy(count)] + blank(noisy(200, 1))
    outcome = textgraph("train", write_rows(Path("a.jsonl"), rows), "--threads", 1, "--json")
    assert (outcome.json["validation"], outcome.json["test"]) == (None, None)
    assert "--random" in outcome.err
    refused = textgraph("predict", outcome.json["run"], "-", "--precision", 0.5, stdin=b"a\n")
    assert refused.code == 2

    truth, session = (
        {row["id"]: row["label"] for row in noisy(200, 1)},
        tg.label("a.jsonl", random=True),
    )
    for _ in range(30):
        asked = session.next_question().document.id
        session.label(asked, truth[asked])
    textgraph("export-corpus", "a.jsonl", "-o", "more.csv")
    again = textgraph("train", "more.csv", "--threads", 1, "--json").json
    assert (again["test"] or again["validation"])["documents"] == 30


def test_a_random_text_is_held_out_with_the_group_that_was_labelled_with_it():
    draw, rows = random.Random(0), []
    for number in range(40):  # coin flips, which only a text's own group can give away
        label, own = draw.choice("ab"), [f"w{number}x{at}" for at in range(12)]
        origins = ["random"] + [f"group:{number}-0"] * 2
        for at, origin in enumerate(origins):
            text = " ".join(draw.sample(own, 5) + draw.choices(WORDS, k=8))
            rows.append(
                {"id": f"{number}-{at}", "text": text, "label": label, "label_origin": origin}
            )
    assert train(rows).run.record.test.accuracy < 0.7


def test_an_unknown_origin_is_refused():
    with pytest.raises(tg.InputError, match="random, chosen, group:ID or model"):
        train([row | {"label_origin": "web"} for row in noisy(50)])


def test_the_origin_is_no_slice():
    run = train([row | {"label_origin": "random"} for row in noisy(150)], model="linear")
    with pytest.raises(tg.InputError, match="no column"):
        tg.slices(run, "label_origin")


def test_equal_labels_for_a_rare_class_do_not_give_it_their_precision():
    precisions = []
    for seed in 0, 3, 6:  # one false alarm more or less among 60 labels doubles a single figure
        labelled = quota(noisy(400, seed, (1, 1), 0.15), 60, ["c0", "c1"])
        run = train(labelled + blank(noisy(1500, seed + 1, (98, 2), 0.15)), f"run-{seed}")
        fresh = tg.evaluate(run, noisy(3000, seed + 2, (98, 2), 0.15), report=silent)
        score = run.run.record.test
        assert score.is_weighted
        assert score.macro_f1_interval[0] < fresh.macro_f1 < score.macro_f1_interval[1]
        assert score.macro_f1 < fresh.macro_f1 + 0.1
        precisions.append({each.label: each.precision for each in tg.class_scores(run)}["c1"])
    assert np.mean(precisions) < 0.4


def test_false_alarms_that_the_labels_miss_are_counted_from_the_pool():
    labels = np.repeat([0, 1], 50)
    weights = np.where(labels, 0.04, 1.96)  # the second class is 2% of the pool
    unseen = unseen_false_alarms(labels, labels, weights, np.array([970, 30]))
    np.testing.assert_allclose(unseen, [0, 1], atol=0.03)
    assert not unseen_false_alarms(labels, labels, np.ones(100), np.array([450, 550])).any()


@pytest.mark.parametrize("count", [5, 25, 70])
def test_a_pool_that_is_half_outsiders_gives_no_score(count):
    labelled = quota(noisy(600, 0, (1, 1), 0.6), count, ["c0", "c1"])
    record = train(labelled + blank(noisy(800, 1, (1, 1, 1, 1), 0.6))).run.record
    assert (record.test, record.validation) == (None, None)
    assert "--random" in record.no_score


def test_random_labels_of_the_tables_own_keep_a_plain_score():
    score = train(noisy(80, 0, (6, 3, 1)) + blank(noisy(600, 1, (6, 3, 1)))).run.record.validation
    assert (score.documents, score.is_weighted) == (80, False)


def test_every_analysis_of_a_few_label_run_uses_its_folds():
    run = train(noisy(60, 0, (5, 3, 2), 0.12) + blank(noisy(300, 1, (5, 3, 2), 0.12)))
    score = run.run.record.validation
    assert score.accuracy < 0.8
    assert len(tg.mistakes(run)) == round(60 * (1 - score.accuracy))
    assert tg.coverage(run)[-1].accuracy == pytest.approx(score.accuracy)
    assert np.mean([each.f1 for each in tg.class_scores(run)]) == pytest.approx(score.macro_f1)


def test_probabilities_that_no_label_calibrates_are_not_sure():
    Path("classes.txt").write_text("".join(f"c{at}\t{WORDS[10 * at]}\n" for at in range(3)))
    run = tg.train(blank(noisy(400, signal=0.6)), classes="classes.txt", report=silent)
    assert run.probabilities([row["text"] for row in noisy(200, 1, signal=0.6)]).max() < 0.8


@pytest.mark.parametrize("model", ["graph-linear", "textgcn"])
def test_test_texts_join_the_graph_only_when_asked(model):
    rows = [row | {"split": "test" if at < 20 else "train"} for at, row in enumerate(noisy(100))]
    for transductive, nodes in (False, 80), (True, 100):
        run = train(rows, f"run-{transductive}", model, transductive=transductive).run
        assert len(run.corpus.in_graph) == nodes
        assert run.record.test.protocol == ("transductive" if transductive else "inductive")


@pytest.mark.parametrize("model", ["graph-linear", "linear"])
def test_rare_classes_are_cross_validated_and_each_error_is_explained_by_its_fold(textgraph, model):
    run = train(noisy(200, shares=(30, 10, 3, 1, 1, 0.5)), model=model)
    score = run.run.record.test
    assert (score.protocol, score.documents) == ("cross-validation", 184)
    assert {each.label for each in tg.class_scores(run) if each.documents} == set(run.classes)
    for position in range(0, 200, 9):
        batch = Batch.of(run.corpus_of(position), np.array([position]))
        stored = run.run.probabilities[position]
        np.testing.assert_allclose(
            run.model_of(position).probabilities(batch)[0], stored, atol=2e-3
        )
    wrong = textgraph("documents", "run", "--split", "test", "--outcome", "wrong", "--json").json
    assert len(wrong) == len(tg.mistakes(run)) == round(184 * (1 - score.accuracy))


def dated_rows():
    """The newest fifth brings a class and words that no older row has."""
    rows = noisy(400) + [row for row in noisy(400, 1, (1, 1, 1, 1)) if row["label"] == "c3"][:50]
    rows += noisy(50, 2)
    for at, row in enumerate(rows):
        row["day"] = at
        row["text"] += " outage" if row["label"] == "c3" else ""
    return rows


@pytest.mark.parametrize("model", ["graph-linear", "linear"])
def test_the_shipped_model_learns_the_drawn_test_rows_and_the_score_does_not(model):
    run = train(dated_rows(), model=model, reading=tg.ReadSettings(time_column="day"))
    assert run.run.record.test.accuracy < 0.5
    assert sum(each.label == "c3" for each in tg.mistakes(run)) == 50
    for shipped in run, tg.export_model(run, "model.safetensors").path:
        assert tg.predict(shipped, ["outage " + WORDS[30]])[0].label == "c3"


@pytest.mark.parametrize("kept_out", ["given", "no_test"])
def test_a_test_split_that_is_given_or_set_aside_stays_unlearnt(kept_out):
    rows = dated_rows()
    if kept_out == "given":
        run = train([row | {"split": "test" if row["day"] >= 400 else "train"} for row in rows])
    else:
        run = train(rows, reading=tg.ReadSettings(time_column="day"), no_test=True)
    assert (run.classes, run.run.record.learnt_test) == (["c0", "c1", "c2"], False)


def test_an_interrupt_in_the_final_fit_keeps_the_scored_model_and_resuming_ends_it(textgraph):
    def interrupt(event):
        if getattr(event, "task", "") == "Fitting on every label":
            raise KeyboardInterrupt

    whole = train(noisy(300), "whole")
    with pytest.raises(KeyboardInterrupt):
        tg.train(
            "whole.jsonl", output="run", compute=tg.ComputeSettings(threads=1), report=interrupt
        )
    stopped = tg.load("run").run.record
    assert (stopped.test, stopped.learnt_test) == (whole.run.record.test, False)
    assert textgraph("train", "--resume", "run", "--json").json["learnt_test"]
    texts = [row["text"] for row in noisy(20, 1)]
    np.testing.assert_array_equal(tg.load("run").probabilities(texts), whole.probabilities(texts))


RUNS = {
    "held out": lambda: noisy(400, signal=0.15),
    "cross-validated": lambda: noisy(200, shares=(10, 10, 1), signal=0.15),
    "few labels": lambda: noisy(90, 0, (5, 3, 2), 0.15) + blank(noisy(300, 1, (5, 3, 2), 0.15)),
}


@pytest.mark.parametrize("kind", RUNS)
@pytest.mark.parametrize("exclude", [False, True])
def test_giving_in_to_the_model_never_changes_what_is_scored(textgraph, kind, exclude):
    first = train(RUNS[kind]())
    before = first.run.record.test or first.run.record.validation
    for label in first.classes:
        if ids := [each.id for each in tg.mistakes(first) if each.predicted == label]:
            tg.mark(first, ids, None if exclude else label, exclude=exclude)
    retrained = tg.retrain(first, output="second", report=silent)
    textgraph("export-corpus", "second", "-o", "fixed.csv")
    third = tg.train("fixed.csv", compute=tg.ComputeSettings(threads=1), report=silent)
    assert retrained.comparison.documents == before.documents
    for record in retrained.record, third.run.record:
        after = record.test or record.validation
        assert (after.documents, after.protocol) == (before.documents, before.protocol)
        assert after.accuracy < 0.9
        assert record.learnt_test == first.run.record.learnt_test


def test_accepted_suspects_are_never_truth_and_a_persons_corrections_are_scored_both_ways(
    textgraph,
):
    first = train(noisy(400, signal=0.15))
    before = first.run.record.test
    suspects = tg.suspects(first)
    for label in first.classes:
        tg.mark(first, [each.id for each in suspects if each.suggested == label], label)
    own = [each for each in tg.mistakes(first) if each.id not in {s.id for s in suspects}]
    for each in own[:2]:
        tg.mark(first, each.id, each.predicted)
    second = tg.retrain(first, output="second", report=silent)
    third = textgraph("retrain", "second", "-o", "third")
    for score in second.record.test, tg.load("third").run.record.test:
        assert (score.documents, score.corrected) == (before.documents, 2)
        assert score.with_corrections.documents == before.documents
        assert abs(score.with_corrections.accuracy - score.accuracy) <= 2.01 / before.documents
    assert "before 2 corrections" in third.out


def test_a_new_class_is_scored_as_one():
    rows = noisy(400, shares=(1, 1, 1), signal=0.6)
    first = train([row | {"label": row["label"].replace("c2", "c1")} for row in rows])
    tg.mark(first, [row["id"] for row in rows if row["label"] == "c2"], "c2")
    assert tg.retrain(first, report=silent).record.test.accuracy > 0.95


def test_a_model_files_card_has_its_score_without_links():
    rows = noisy(400, signal=0.1)
    by_class = [[row["id"] for row in rows if row["label"] == f"c{at}"] for at in range(3)]
    pairs = [(a, b) for ids in by_class for at, a in enumerate(ids) for b in ids[at + 1 : at + 4]]
    Path("links.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs))
    run = tg.train(rows, links="links.tsv", compute=tg.ComputeSettings(threads=1), report=silent)
    exported = tg.load(tg.export_model(run, "model.safetensors").path)
    low, high = exported.card.record.test.interval
    assert (
        low < accuracy(exported, noisy(1000, 1, signal=0.1)) < high < run.run.record.test.accuracy
    )


@pytest.mark.parametrize("exclude", [False, True])
def test_the_folds_of_a_few_label_run_do_not_learn_corrections(textgraph, exclude):
    # Seed 0's labels are so lopsided that they only just pass for a random sample of the pool.
    first = train(noisy(40, 4) + blank(noisy(150, 5)))
    for each in tg.mistakes(first)[:6]:
        textgraph(
            "mark", "run", each.id, *(["--exclude"] if exclude else ["--label", each.predicted])
        )
    textgraph("retrain", "run", "-o", "second", "--threads", "1")
    before, after = Run("run"), Run("second")
    np.testing.assert_allclose(after.probabilities[:40], before.probabilities[:40], atol=0.02)
    assert after.record.scores["validation"].accuracy == before.record.scores["validation"].accuracy
    assert not np.allclose(after.probabilities[40:], before.probabilities[40:], atol=0.02)


@pytest.mark.parametrize("spellings", [("0", "1", "1.0"), ("false", "true", "TRUE")])
def test_a_label_before_correction_is_read_in_the_labels_spelling(spellings):
    rows = [row | {"label": spellings[int(row["label"][1])]} for row in noisy(100, shares=(1, 1))]
    rows[0] |= {"label": spellings[0], "label_before_correction": spellings[2]}
    train(rows, model="linear")
    corpus = Run("run").corpus
    assert len(corpus.label_names) == 2
    assert corpus.label_names[corpus.scoring.truth[0]] == spellings[1]


def test_an_export_that_was_split_by_group_is_not_folded_across_its_groups(textgraph):
    rows = [row | {"customer": at // 3} for at, row in enumerate(noisy(120, shares=(9, 9, 1)))]
    by_customer = tg.ReadSettings(group_column="customer")
    train(rows, model="linear", reading=by_customer)
    for run, flags in ("run", []), ("again", ["--group-column", "customer"]):
        textgraph("export-corpus", run, "-o", f"{run}.csv")
        output = "last" if flags else "again"
        textgraph("train", f"{run}.csv", "-m", "linear", "-o", output, *flags)
        assert Run(output).corpus.scoring.is_cross_validated == bool(flags)
        assert Run(output).record.learnt_test


def test_the_folds_of_a_lone_group_give_no_score():
    rows = [row | {"customer": "one"} for row in noisy(40)] + blank(noisy(100, 1))
    train(rows, reading=tg.ReadSettings(group_column="customer"))
    assert not Run("run").record.scores


def test_a_few_label_run_is_compared_on_all_that_the_other_run_scored():
    rows = [row | {"label_origin": "random"} for row in noisy(60)] + blank(noisy(100, 1))
    comparison = tg.compare(train(rows), train(rows, "linear", "linear"))
    assert comparison.documents == Run("linear").record.scores["test"].documents > 50
