"""The default model with few labels, class names and links, through the command line."""

import json
import random
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import textgraph_tui as tg
from tests.samples import TOPICS, separable_rows, write_rows
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.corpus.documents import Split
from textgraph_tui.events import silent
from textgraph_tui.models.graph_linear.student import Student
from textgraph_tui.pipeline.labelling_graph import build_pool
from textgraph_tui.pipeline.train import train as train_run
from textgraph_tui.runs import layout
from textgraph_tui.runs.run import Run


def pool_rows(labels_per_class, rename=str):
    """The first rows of each class keep their labels, and so do the test rows."""
    rows, kept = separable_rows(), dict.fromkeys(TOPICS, 0)
    for row in rows:
        kept[row["label"]] += row["split"] == "train"
        is_kept = row["split"] == "test" or kept[row["label"]] <= labels_per_class
        row["label"] = rename(row["label"]) if is_kept else None
    return rows


@pytest.fixture
def train(textgraph, tmp_path):
    def run(rows, *flags):
        data = write_rows(tmp_path / "pool.jsonl", rows)
        return textgraph("train", data, "--inductive", "--threads", 1, "--json", *flags)

    return run


@pytest.fixture
def classes():
    Path("classes.txt").write_text("".join(f"{k}\t{v[0]}, {v[1]}\n" for k, v in TOPICS.items()))
    return "classes.txt"


def test_no_scarce_label_is_held_out(train):
    outcome = train([row | {"split": None} for row in pool_rows(13) if row["split"] == "train"])
    result = outcome.json
    assert len(Run(result["run"]).corpus.members(Split.TRAIN)) == 39
    assert (result["validation"]["protocol"], result["test"]) == ("cross-validation", None)
    assert (result["validation"]["documents"], result["validation"]["accuracy"]) == (39, 1)
    assert result["validation"]["interval"][0] < 0.92
    assert "--encoder auto" in outcome.err


def test_the_estimate_is_for_the_pool_and_not_for_the_labelled_rows(train):
    draw = random.Random(0)

    def text(topic):
        return " ".join(draw.choices(TOPICS[topic], k=6))

    rows = [{"text": text("fruit"), "label": None if at >= 25 else "1"} for at in range(400)]
    rows += [{"text": text("metal"), "label": str(2 + at % 2)} for at in range(50)]
    estimate = train(rows).json["validation"]
    assert estimate["macro_f1"] < 0.8 < 0.95 < estimate["accuracy"]
    assert estimate["baseline"] > 0.9


def test_other_models_keep_their_validation_split(train):
    run = Run(train(pool_rows(4), "-m", "linear").json["run"])
    assert len(run.corpus.members(Split.VALIDATION)) == 1


def test_one_label_a_class_under_numbers(train):
    result = train(pool_rows(1, rename=lambda name: str(list(TOPICS).index(name)))).json
    assert (result["validation"], result["test"]["accuracy"]) == (None, 1)
    assert "3 labels over" in result["findings"][0]


def test_a_large_pool_is_projected_searched_approximately_and_sampled(train, limit_sizes):
    limit_sizes(exact_neighbors=50, projected_width=8, student_documents=40)
    assert train(pool_rows(3)).json["test"]["accuracy"] == 1


def test_a_large_pools_student_is_fitted_once_and_on_every_label(train, limit_sizes):
    limit_sizes(pool_to_hold_out=20)
    with patch.object(Student, "_fit", autospec=True, side_effect=Student._fit) as fit:
        assert train(pool_rows(3)).json["test"]["accuracy"] == 1
    [(student, rows)] = [call.args for call in fit.call_args_list]
    student._report = silent  # the run's journal is closed
    _, held_out, _ = student.scorer_and_held_out()
    assert len(held_out) and set(held_out).isdisjoint(rows)
    assert len(student._labelled) == 9 and set(student._labelled) <= set(rows)


def test_seed_words_need_no_label(train, classes):
    result = train(pool_rows(0), "--classes", classes).json
    assert (result["validation"], result["test"]["accuracy"]) == (None, 1)
    predictions = tg.predict(result["run"], ["melon grape", "harp", "bronze brass"])
    assert [each.label for each in predictions] == ["fruit", "music", "metal"]


def test_a_table_with_only_texts_can_be_trained_on_and_looked_into(train, classes, textgraph):
    run = train([{"text": row["text"]} for row in separable_rows()], "--classes", classes).json[
        "run"
    ]
    inspected = textgraph("inspect", run, "1", "--json").json
    assert (inspected["predicted"], inspected["label_sources"]) == ("metal", [])
    for command in (["errors"], ["suspects"], ["findings"], ["word", "zinc"]):
        assert textgraph(command[0], run, *command[1:]).code == 0


def test_a_listed_class_needs_no_label_beside_others_that_have_many(train, classes):
    rows = pool_rows(30)
    for row in rows:
        row["label"] = None if (row["label"], row["split"]) == ("music", "train") else row["label"]
    result = train(rows, "--classes", classes).json
    assert result["test"]["accuracy"] == 1
    assert not [each for each in result["warnings"] if "count as mistakes" in each]


def test_names_that_the_corpus_lacks(train):
    Path("classes.txt").write_text("fruit\nmetal\nmusic\n")
    refused = train(pool_rows(0), "--classes", "classes.txt")
    assert (refused.code, "fruit, metal, music" in refused.err) == (2, True)
    Path("classes.txt").write_text("fruit\nmetal\nmusic\nweather\n")
    assert "learn from: weather" in train(pool_rows(3), "--classes", "classes.txt").err


def test_only_the_default_model_takes_names(train, classes):
    refused = train(pool_rows(3), "--classes", classes, "-m", "linear")
    assert (refused.code, "graph-linear" in refused.err) == (2, True)


def test_test_rows_change_nothing(train):
    rows = pool_rows(3)
    changed = [
        row | {"text": "new zinc", "label": "fruit"} if row["split"] == "test" else row
        for row in rows
    ]
    first, second = (tg.load(train(each).json["run"]) for each in (rows, changed))
    texts = ["pear zinc", "old oboe"]
    np.testing.assert_array_equal(first.probabilities(texts), second.probabilities(texts))


def test_inspect_is_exact_and_traces_the_label(train, textgraph):
    rows = pool_rows(2)
    run = train(rows).json["run"]
    labelled = {row["id"] for row in rows if row["label"] and row["split"] == "train"}
    for identifier in ("metal20", "metal23"):  # of the pool, and of the test split
        found = textgraph("inspect", run, identifier, "--against", "fruit", "--json").json
        odds = found["probabilities"]["metal"] / found["probabilities"]["fruit"]
        assert found["total"] == pytest.approx(np.log(odds), abs=1e-3)
        sources = found["label_sources"]
        assert {each["id"] for each in sources[:2]} == {"metal0", "metal1"}
        assert not labelled & {step["id"] for each in sources for step in each["path"]}
    assert "metal, from metal0" in textgraph("explain", run, "iron zinc").out
    assert tg.label_sources(run, text="harp oboe")[0].label == "music"


@pytest.mark.parametrize("labels_per_class", [3, 30])
def test_a_test_document_is_labelled_by_its_links(train, textgraph, labels_per_class):
    rows, draw = pool_rows(labels_per_class), random.Random(0)
    training = [row["id"] for row in rows if row["split"] == "train"]
    lines = []
    for row in rows:
        row["text"] = "the same" if row["split"] == "test" else row["text"]
        kin = [each for each in training if each[:5] == row["id"][:5]]
        lines += [f"{row['id']}\t{each}\n" for each in draw.sample(kin, 3)]
    Path("links.tsv").write_text("".join(lines))
    result = train(rows, "--links", "links.tsv").json
    assert result["test"]["accuracy"] > 0.95
    Path("links.tsv").write_text("x\tmusic0\nmusic1\tx\ny\tmetal0\n")
    new = [tg.Document(name, "the same") for name in "xy"]
    write_rows(Path("new.jsonl"), [each.row() for each in new])
    printed = textgraph("predict", result["run"], "new.jsonl", "--links", "links.tsv", "--json")
    assert [each["label"] for each in printed.json_lines] == ["music", "metal"]
    assert [each.label for each in tg.predict(result["run"], new, links="links.tsv")] == [
        "music",
        "metal",
    ]
    Path("links.tsv").unlink()
    found = textgraph("inspect", result["run"], "music3", "--against", "fruit", "--json").json
    odds = found["probabilities"]["music"] / found["probabilities"]["fruit"]
    assert found["total"] == pytest.approx(np.log(odds), abs=1e-3)
    assert "links" in found["remainder_name"]


def test_an_exported_model_needs_no_pool_and_keeps_the_cross_validation(train, textgraph):
    run = train(pool_rows(14)).json["run"]
    assert textgraph("export-model", run, "-o", "model.safetensors").code == 0
    for model in (run, "model.safetensors"):
        outcome = textgraph(
            "predict", model, "-", "--precision", 0.85, "--json", stdin=b"plum pear\n"
        )
        assert outcome.json_lines[0]["predicted"] == "fruit"
        assert textgraph("predict", model, "-", "--links", "links.tsv", stdin=b"plum\n").code == 2


def test_a_killed_run_resumes_with_its_classes(train, classes, textgraph):
    finished = train(pool_rows(2), "--classes", classes).json
    record = Path(finished["run"], "run.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"status": "running"}))
    Path(classes).unlink()
    resumed = textgraph("train", "--resume", finished["run"], "--json").json
    assert all(resumed[key] == finished[key] for key in ("validation", "test", "findings"))


def test_texts_are_embedded_once_for_each_encoder(train, encoder, monkeypatch):
    first = train(pool_rows(3), "--encoder", encoder)
    assert "--encoder auto" not in first.err
    # Timing an encoder runs it on a few texts, whatever is cached.
    monkeypatch.setattr("textgraph_tui.features.encoders.EncoderChoice._measure_cost", lambda *_: 0)
    monkeypatch.setattr(
        "textgraph_tui.nn.encoder.embeddings.FrozenEncoder.embed", lambda *_: pytest.fail()
    )
    moved = shutil.copytree(encoder, "moved")
    assert train(pool_rows(3), "--encoder", moved).json["test"] == first.json["test"]
    with pytest.raises(pytest.fail.Exception):
        train(pool_rows(3), "--encoder", encoder, "--set", "max_tokens=5")


def test_a_pool_is_classified_again_as_labels_come():
    rows = separable_rows()
    pool = build_pool([row["text"] for row in rows], TrainRequest("unread"))
    labels, classes = np.full(len(rows), -1), ["0", "1", "2"]
    np.testing.assert_allclose(pool.probabilities(labels, classes), 1 / 3, atol=1e-6)
    labels[:6] = np.arange(6) % 3
    assert pool.probabilities(labels, classes).argmax(axis=1).tolist() == [0, 1, 2] * 40


def test_threads_change_no_bit_of_propagation(request_for, tmp_path):
    draw = random.Random(0)

    def row(number):
        words = [f"t{number % 3}x{draw.randrange(60)}" for _ in range(2)]
        words += [f"w{draw.randrange(600)}" for _ in range(9)]
        return {"text": " ".join(words), "label": str(number % 3) if number < 30 else None}

    # Enough documents that BLAS would use its threads.
    data = write_rows(tmp_path / "pool.jsonl", list(map(row, range(600))))
    weights = []
    for threads in (1, 3):
        request = request_for(data, "graph-linear", compute=ComputeSettings(threads=threads))
        folder, record = train_run(request)
        assert record.strategy == "propagation"
        weights.append((folder / layout.WEIGHTS).read_bytes())
    assert weights[0] == weights[1]


@pytest.mark.parametrize(
    ("labels_per_class", "chosen", "other"),
    [(13, "propagation", "stacking"), (1000, "stacking", "propagation")],
)
def test_the_strategy_is_recorded_and_can_be_set(train, labels_per_class, chosen, other):
    rows = pool_rows(labels_per_class)
    auto, forced = train(rows).json, train(rows, "--set", f"strategy={other}").json
    assert (auto["strategy"], forced["strategy"]) == (chosen, other)
    for result in (auto, forced):
        first_word = {"propagation": "Propagated", "stacking": "Base"}[result["strategy"]]
        assert result["findings"][0].startswith(first_word)
        assert min(result["validation"]["accuracy"], result["test"]["accuracy"]) > 0.9
    np.testing.assert_array_equal(*(Run(each["run"]).corpus.splits for each in (auto, forced)))


def test_a_strategy_that_cannot_learn_from_the_labels_is_refused(train, classes):
    refused = train(pool_rows(0), "--classes", classes, "--set", "strategy=stacking")
    assert (refused.code, "no training label: fruit, metal, music" in refused.err) == (2, True)


def skewed_pool(labels_per_class, rare=12, size=400):
    """Fruit is rare among the unlabelled rows, but has half of the labels."""
    draw = random.Random(0)
    everything = [word for words in TOPICS.values() for word in words]

    def row(topic, label):
        words = draw.choices(TOPICS[topic], k=2) + draw.choices(everything, k=6)
        return {"text": " ".join(words), "label": label}

    rows = [row("fruit", "wanted") for _ in range(labels_per_class)]
    rows += [row(("metal", "music")[at % 2], "other") for at in range(labels_per_class)]
    pool = [row("fruit" if at < rare else ("metal", "music")[at % 2], None) for at in range(size)]
    fresh = [row(("metal", "music")[at % 2], None)["text"] for at in range(300)]
    return rows + pool, fresh


def test_more_labels_do_not_give_a_rare_class_to_more_rows(train):
    rows, others = skewed_pool(100)
    given = {}
    for strategy in "auto", "stacking":
        result = train(rows, "--set", f"strategy={strategy}").json
        predictions = tg.load(result["run"]).predict(others, novelty=False)
        given[result["strategy"]] = np.mean([each.label == "wanted" for each in predictions])
    assert given["both"] < 0.11 < 0.14 < given["stacking"]  # a tenth have four fruit words or more


def test_both_strategies_are_summed_in_a_model_that_ships(train, textgraph):
    result = train(pool_rows(13), "--set", "strategy=both").json
    assert (result["strategy"], result["test"]["accuracy"]) == ("both", 1)
    assert "propagation over the pool" in result["findings"][0]
    texts = [" ".join(words[:4]) for words in TOPICS.values()]
    run = tg.load(result["run"])
    shipped = tg.load(tg.export_model(run, "model.safetensors").path)
    for model in run, shipped:
        assert [each.label for each in model.predict(texts)] == list(TOPICS)


def test_outsiders_go_to_none_of_these_with_names_alone(train):
    listed = [f"{name}\t{', '.join(TOPICS[name][:3])}\n" for name in ("fruit", "metal")]
    Path("classes.txt").write_text("".join([*listed, "none of these\n"]))
    outcome = train([row | {"label": None} for row in pool_rows(0)], "--classes", "classes.txt")
    assert "will not be predicted" not in outcome.err
    predictions = tg.load(outcome.json["run"]).predict([" ".join(w) for w in TOPICS.values()])
    assert [each.label for each in predictions] == ["fruit", "metal", "none of these"]


def test_labels_of_only_some_listed_classes_give_no_score(train, classes):
    rows = [row | {"split": None} for row in separable_rows()]
    kept = [row for row in rows if row["label"] != "music"][:45]
    pool = [row | {"label": None} for row in rows if row not in kept]
    result = train(kept + pool, "--classes", classes).json
    assert (result["validation"], result["test"]) == (None, None)
    assert "given classes that have no label (music)" in result["no_score"]
