"""python -m benchmarks recall [PART...]: what `--recall` and `--hierarchy` deliver, in model files.

Each draw trains on a sample of a corpus's training split. The rest of that split is the new text.
"""

import random
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import textgraph_tui as tg
from benchmarks.common import corpus_path
from textgraph_tui.analysis.class_coverage import class_coverage
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.classification.labels import names_in
from textgraph_tui.corpus.origins import LabelOrigin, Origin, with_origin
from textgraph_tui.events import silent
from textgraph_tui.runs.classifier import StoredModel

RECALL, ENOUGH = 0.9, 0.88
DRAWS, FEWER_DRAWS = 10, 3  # the second where each draw asks about many classes
NEW_TEXTS = 6000
LEAST_NEW = 50  # of a class, to measure its recall on
OTHER = "other"
HEADER = "| Labels | Refused | Deliver 88% | Recall with no flag | Recall | False positive rate |"

Rows = list[tg.Document]


class Delivered(NamedTuple):
    plain: float  # the recall with no flag
    recall: float
    false_alarms: float  # the share of the other texts that are given the class


@cache
def training_rows(corpus: str) -> Rows:
    rows = (each for each in tg.read(corpus_path(corpus)) if each.split is tg.Split.TRAIN)
    return [tg.Document(each.id, each.text, each.label) for each in rows]


def drawn(corpus: str, count: int, seed: int) -> tuple[Rows, Rows]:
    """So many rows to train on, and some of the others."""
    rows = random.Random(seed).sample(training_rows(corpus), len(training_rows(corpus)))
    return rows[:count], rows[count : count + NEW_TEXTS]


def with_rare(rows: Rows, name: str, kept: float) -> Rows:
    """The rows with only this share of one class."""
    draw = random.Random(0)
    return [each for each in rows if each.label != name or draw.random() < kept]


def against_rest(rows: Rows, name: str) -> Rows:
    return [each if each.label == name else each._replace(label=OTHER) for each in rows]


def shipped(rows: Rows, folder: str, reading: tg.ReadSettings | None = None) -> StoredModel:
    run = tg.train(
        rows,
        output=Path(folder, "run"),
        reading=reading,
        compute=tg.ComputeSettings(threads=1),
        report=silent,
    )
    return tg.load(tg.export_model(run, Path(folder, "model.safetensors"), report=silent).path)


def delivered(rows: Rows, new: Rows, names: list[str] | None = None) -> Iterator[Delivered | None]:
    """Train, and ask for each class's recall in turn. None is a refusal."""
    with tempfile.TemporaryDirectory() as folder:
        model = shipped(rows, folder)
    probabilities = model.probabilities([each.text for each in new])
    sizes = Counter(name for each in new for name in names_in(each.label))
    for name in names or [each for each in model.classes if sizes[each] >= LEAST_NEW]:
        try:
            rule = model.abstention(tg.AbstentionSettings(recall=f"{name}={RECALL}"))
        except tg.InputError:
            yield None
            continue
        is_member = np.array([name in names_in(each.label) for each in new])
        plain, given = (
            each.chosen(probabilities)[:, model.classes.index(name)] for each in (model.rule, rule)
        )
        yield Delivered(plain[is_member].mean(), given[is_member].mean(), given[~is_member].mean())


def print_row(title: str, draws: Iterable[Iterable[Delivered | None]]) -> None:
    asked = [each for draw in draws for each in draw]
    kept = np.array([each for each in asked if each]).reshape(-1, 3)
    means = " | ".join(f"{each:.1%}" for each in kept.mean(axis=0)) if len(kept) else " | |"
    refused, enough = len(asked) - len(kept), np.count_nonzero(kept[:, 1] >= ENOUGH)
    print(f"| {title} | {refused} | {enough} of {len(kept)} | {means} |", flush=True)


def labelled() -> None:
    """Every row has a label."""
    print(HEADER)
    for corpus, name, kept in ("agnews-sample", "Business", 0.1), ("mr", "1", 0.05):
        draws = (drawn(corpus, 2500, seed) for seed in range(DRAWS))
        rare = (
            delivered(
                against_rest(with_rare(rows, name, kept), name), against_rest(new, name), [name]
            )
            for rows, new in draws
        )
        print_row(f"{corpus}, a rare class against the rest", rare)
    for corpus in "dblp", "tweeteval-emoji", "banking77", "goemotions":
        print_row(corpus, (delivered(*drawn(corpus, 2500, seed)) for seed in range(FEWER_DRAWS)))


def pooled() -> None:
    """A few rows of a pool have labels, drawn at random."""
    print(HEADER)
    for corpus, count in ("mr", 90), ("agnews-sample", 160), ("dblp", 200), ("dblp", 600):
        draws = (drawn(corpus, 2000, seed) for seed in range(DRAWS // 2))
        few = (delivered(with_few_labels(rows, count), new) for rows, new in draws)
        print_row(f"{corpus}, {count} labels and a pool", few)


def with_few_labels(rows: Rows, count: int) -> Rows:
    labels = [with_origin(each, LabelOrigin(Origin.RANDOM)) for each in rows[:count]]
    return labels + [each._replace(label=None) for each in rows[count:]]


def hunted() -> None:
    """Why hunted examples promise nothing: the threshold that finds 90% of them, on new text."""
    for corpus, kept in ("banking77", 1), ("clinc150", 1), ("agnews-sample", 0.06):
        recalls = []
        for seed in range(3):
            rows, new = drawn(corpus, 3500, seed)
            name = str(rows[0].label)
            with tempfile.TemporaryDirectory() as folder:
                pool = hunted_labels(with_rare(rows, name, kept), name)
                run = tg.train(pool, output=Path(folder, "run"), report=silent)
                points = class_coverage(OpenRun.of(run), name).points
                threshold = next(each.threshold for each in points if each.recall >= RECALL)
                members = [each.text for each in new if each.label == name]
                given = run.probabilities(members)[:, run.classes.index(name)] >= threshold
            recalls.append(f"{given.mean():.0%}")
        print(f"{corpus}, hunted: {', '.join(recalls)}", flush=True)


def hunted_labels(rows: Rows, name: str, wanted: int = 20, most: int = 150) -> Rows:
    """The rows, labelled by relevance feedback from one example until so many are found."""
    vectors = TfidfVectorizer(sublinear_tf=True).fit_transform(each.text for each in rows)
    is_member = np.array([each.label == name for each in rows])
    asked, draw = [int(is_member.argmax())], np.random.default_rng(0)
    while is_member[asked].sum() < wanted and len(asked) < most:
        presumed = draw.choice(len(rows), 100)
        fitted = LogisticRegression(C=10, class_weight="balanced").fit(
            vectors[[*asked, *presumed]], [*is_member[asked], *[False] * 100]
        )
        ranked = np.argsort(-fitted.decision_function(vectors))
        asked += ranked[~np.isin(ranked, asked)][:4].tolist()
        asked.append(int(draw.choice(np.setdiff1d(ranked, asked))))  # every fifth is random
    origins = {
        at: Origin.CHOSEN if turn % 5 or not turn else Origin.RANDOM
        for turn, at in enumerate(asked)
    }
    return [
        with_origin(each._replace(label=name if is_member[at] else OTHER), LabelOrigin(origins[at]))
        if at in origins
        else each._replace(label=None)
        for at, each in enumerate(rows)
    ]


def levels() -> None:
    """Labels that are paths: each level's accuracy, and the parents that are given."""
    lines = (corpus_path("clinc150").parent / "clinc150-domains.tsv").read_text().splitlines()
    domains = dict(line.split("\t") for line in lines)
    for corpus, separator in ("clinc150", " > "), ("20ng", "."):
        flat, new = drawn(corpus, 5000, 0)
        flat += [each._replace(split=tg.Split.TEST) for each in new]
        paths = [
            each._replace(label=f"{domains[each.label]} > {each.label}")
            if each.label in domains
            else each
            for each in flat
        ]
        test = [each for each in paths if each.split is tg.Split.TEST]
        with tempfile.TemporaryDirectory() as folder:
            without = shipped(flat, f"{folder}/flat").card.record.test
            model = shipped(paths, folder, tg.ReadSettings(hierarchy=separator))
        assert without and model.card.record.test
        scores = ", ".join(f"{each.accuracy:.2%}" for each in model.card.record.test.levels)
        print(f"{corpus}: {without.accuracy:.2%} without levels. By level: {scores}")
        for precision in 0.95, 0.98:
            found = tg.evaluate(model, test, abstention=tg.AbstentionSettings(precision=precision))
            print(
                f"  --precision {precision}: {found.accuracy} on {found.coverage}, {found.parents}"
            )


PARTS = {each.__name__: each for each in (labelled, pooled, hunted, levels)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
