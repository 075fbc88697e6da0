import random
import re

import numpy as np
import pytest
from scipy.spatial import KDTree

import textgraph_tui as tg
from tests.samples import separable_rows, write_rows
from textgraph_tui.analysis import tsne
from textgraph_tui.analysis.classes import ClassReport, ClassScore, Confusion, seriated_classes


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """One class has an address and one a signature. Every class has another signature."""
    draw, rows = random.Random(0), separable_rows()
    for row in rows:
        endings = {"fruit": "Write to sales@orchard.example", "metal": "Sent from my anvil"}
        row["text"] += f"\n{endings.get(row['label'], '')}\nKind regards to all"
    rows += [
        {"id": f"odd{at}", "text": f"{word} baked pie crust", "label": "music", "split": "test"}
        for at, word in enumerate(draw.choices(["apple", "pear"], k=5))
    ]
    folder = tmp_path_factory.mktemp("planted")
    tg.train(write_rows(folder / "a.jsonl", rows), "linear", output=folder / "run", report=print)
    return folder / "run"


def of_kind(run, kind):
    return [each for each in tg.findings(run) if each.kind == kind]


def test_planted_shortcuts_are_found_and_a_shared_signature_is_not(planted):
    found = of_kind(planted, "shortcut")
    texts = ["see bob@else.example", "Sent from my anvil", "Kind regards to all"]
    matched = {text for each in found for text in texts if re.search(each.pattern, text)}
    assert (len(found), matched) == (2, set(texts[:2]))
    assert {each.documents[0][:5] for each in found} == {"fruit", "metal"}


def test_similar_errors_are_grouped_and_their_pair_leads(planted, textgraph):
    odd = {f"odd{at}" for at in range(5)}
    [pair] = of_kind(planted, "confused pair")
    assert (pair.classes, set(pair.documents)) == (["music", "fruit"], odd)
    assert len(odd & set(of_kind(planted, "similar errors")[0].documents)) >= 3
    assert "Confused pair: music → fruit (5 documents)" in textgraph("findings", planted).out


def test_a_slice_is_weak_only_if_it_is_beyond_chance(tmp_path):
    rows = separable_rows(120)
    for at, row in enumerate(rows):
        row |= {"channel": "fax" if at >= 270 else "web", "desk": f"d{at % 5}"}
        if row["channel"] == "fax" and row["split"] == "test":
            row["text"] = f"illegible{at}"
    tg.train(write_rows(tmp_path / "a.jsonl", rows), "linear", output="run", report=print)
    found = {each.summary.split(":")[0]: each for each in of_kind("run", "weak slice")}
    assert len(found["channel fax"].documents) == 24
    assert not any(name.startswith("desk") for name in found)


def test_a_class_profile_has_its_own_words_and_rivals(trained, textgraph):
    profile = textgraph("class-profile", trained(), "music", "--json").json
    assert profile["words"][0]["precision"] == 1
    assert all(each.startswith("music") for each in profile["typical"][:10])
    assert profile["rivals"] == [{"label": "fruit", "false_negatives": 0, "false_positives": 1}]
    assert textgraph("class-profile", trained(), "wood").code == 2


def test_confused_classes_end_up_side_by_side():
    cells = [("a", "e", 5), ("e", "a", 4), ("b", "d", 7), ("f", "a", 2), ("e", "b", 1)]
    classes = [ClassScore(name, 20, 0, 0, 0, 0) for name in "abcdef"]
    report = ClassReport(
        "test",
        120,
        19,
        classes,
        [Confusion(*cell, 0) for cell in sorted(cells, key=lambda cell: -cell[2])],
    )
    assert [(str(pair), pair.errors) for pair in report.pairs][:2] == [
        ("a ↔ e", 9),
        ("b → d", 7),
    ]
    assert "".join(seriated_classes(report)) in ("faebdc", "dbeafc")


@pytest.mark.parametrize("is_sampled", [False, True])
def test_the_map_keeps_classes_together_and_is_kept(own_run, monkeypatch, textgraph, is_sampled):
    if is_sampled:
        monkeypatch.setattr(tsne, "_MAX_EMBEDDED", 100)
        monkeypatch.setattr(tsne, "_LANDMARKS", 60)
    run = own_run()
    points, labels = tg.corpus_map(run, threads=1).points, tg.load(run).run.corpus.labels
    nearest = KDTree(points).query(points, 6)[1][:, 1:]
    assert np.mean(labels[nearest] == labels[:, None]) > 0.85
    monkeypatch.setattr(tsne, "_tsne", None)
    kept = textgraph("map", run, "--json").json
    assert [[each["x"], each["y"]] for each in kept["documents"]] == pytest.approx(points, abs=1e-6)
    assert all(each["words"] for each in kept["regions"])


def test_documents_with_no_word_form_no_region(tmp_path):
    empty = [{"id": f"e{at}", "text": "?" * (at + 1), "label": "fruit"} for at in range(30)]
    rows = separable_rows() + [row | {"split": "train"} for row in empty]
    regions = tg.corpus_map(tg.train(rows, "linear", report=print), threads=1).regions
    assert all(each.words for each in regions)
    assert sum(each.documents for each in regions) == len(separable_rows())


@pytest.mark.parametrize("size", [6, 60])
def test_a_corpus_of_one_word_has_a_map(size):
    documents = [tg.Document(str(at), "same", "ab"[at % 2], tg.Split.TRAIN) for at in range(size)]
    tg.train(documents, "linear", output="run", report=print)
    assert np.isfinite(tg.corpus_map("run", threads=1).points).all()


@pytest.fixture(scope="module")
def skewed():
    """Two large classes trade 12 errors, and a rare one loses 3 of its 4 documents."""
    texts = {"large": "alpha beta", "other": "gamma delta", "rare": "omega sigma"}
    tests = [("large", "large", 90), ("other", "other", 90), ("rare", "rare", 1)]
    tests += [("large", "other", 6), ("other", "large", 6), ("rare", "large", 3)]
    parts = [("train", [(name, name, 20) for name in texts]), ("test", tests)]
    rows = [
        (split, label, texts[like])
        for split, groups in parts
        for label, like, count in groups
        for _ in range(count)
    ]
    rows = [
        {"id": str(at), "text": f"{text} w{at}", "label": label, "split": split}
        for at, (split, label, text) in enumerate(rows)
    ]
    return tg.findings(tg.train(rows, "linear", report=print))


def test_a_rare_class_outranks_more_errors_between_large_ones(skewed):
    assert [each.worth for each in skewed] == sorted((each.worth for each in skewed), reverse=True)
    first, second = (each for each in skewed if each.kind == "confused pair")
    assert (first.classes, len(first.documents), len(second.documents)) == (
        ["rare", "large"],
        3,
        12,
    )
    rare, large = 1 - 2 / 5, 180 / 192 - 180 / 195  # what each one's F1 gains
    assert first.worth == pytest.approx((rare + large) / 3)


def test_classes_that_are_mostly_told_apart_are_not_to_be_merged(skewed):
    assert not any("merge" in each.advice for each in skewed)


def test_three_classes_that_are_all_alike_get_one_advice_to_merge():
    draw = random.Random(0)
    rows = [
        {"text": " ".join(f"w{draw.randrange(50)}" for _ in range(8)), "label": "abc"[at % 3]}
        for at in range(600)
    ]
    pairs = of_kind(tg.train(rows, "linear", report=print), "confused pair")
    assert ["merge them" in each.advice for each in pairs].count(True) == 1


def test_a_shortcut_is_worth_the_score_that_rests_on_it(planted):
    assert [each.worth for each in of_kind(planted, "shortcut")] == pytest.approx(
        [0.3] * 2, abs=0.1
    )
