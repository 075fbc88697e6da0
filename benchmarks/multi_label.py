"""A multi-label pool with few labels or none, beside logistic regression on the same features.

python -m benchmarks multi_label [LABELS]...
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import LogisticRegression

import textgraph_tui as tg
from benchmarks.few_label_tasks import read_corpus
from textgraph_tui.classification.label_spaces import Decisions
from textgraph_tui.classification.metrics import membership
from textgraph_tui.classification.thresholds import Thresholds
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.documents import Document, Split, label_counts
from textgraph_tui.pipeline.labelling_graph import build_pool
from textgraph_tui.utils.arrays import Floats

CORPORA = "reuters-multilabel", "goemotions"
POOL, DRAWS, FOLDS = 8000, 3, 3


def micro_f1(chosen: Decisions, targets: Decisions) -> float:
    return float(200 * (chosen & targets).sum() / (chosen.sum() + targets.sum()))


def one_vs_rest(features: csr_array, targets: Decisions, asked: csr_array) -> Floats:
    """Each label's probability, or its share where the training rows all agree."""
    probabilities = np.tile(targets.mean(axis=0, dtype=np.float32), (asked.shape[0], 1))
    used = np.unique(features.indices)
    features, asked = features[:, used], asked[:, used]
    for label in np.flatnonzero(targets.any(axis=0) & ~targets.all(axis=0)):
        model = LogisticRegression(C=30, solver="liblinear", dual=True, max_iter=2000)
        probabilities[:, label] = model.fit(features, targets[:, label]).predict_proba(asked)[:, 1]
    return probabilities


def plain(pool: list[Document], labels: int, test: list[Document], classes: list[str]) -> float:
    """The best of three sets of features, with cross-validated thresholds; or the nearest name."""
    graph = build_pool([each.text for each in pool], TrainRequest(""))
    documents = pool[:labels] + test
    sparse, vectors = graph.features([each.text for each in documents])
    targets = membership([each.label or () for each in documents], classes).toarray() > 0
    if not labels:
        names = graph.names(np.full(len(pool), -1), classes, dict.fromkeys(classes, ""))
        return micro_f1((vectors @ names.T).argmax(axis=1)[:, None] == range(len(classes)), targets)

    scores, known, folds = [], targets[:labels], np.arange(labels) % FOLDS
    for features in sparse, csr_array(vectors), hstack([sparse, csr_array(vectors)], "csr"):
        own, held_out = features[:labels], np.empty(known.shape, np.float32)
        for fold in range(FOLDS):
            held = folds == fold
            held_out[held] = one_vs_rest(own[~held], known[~held], own[held])
        thresholds = Thresholds.fit(held_out, known, at_least_one=True)
        chosen = thresholds.choose(one_vs_rest(own, known, features[labels:]))
        scores.append(micro_f1(chosen, targets[labels:]))
    return max(scores)


def ours(
    pool: list[Document], labels: int, test: list[Document], classes: list[str]
) -> tuple[float, float]:
    """Micro-F1 on the test rows, and as `train` printed it. Classes are listed only if no label."""
    with TemporaryDirectory() as name:
        data, listed = Path(name, "pool.jsonl"), Path(name, "classes.txt")
        rows = (
            Document(each.id, each.text, each.label if at < labels else None).json_line()
            for at, each in enumerate(pool)
        )
        data.write_bytes(b"".join(rows))
        listed.write_text("\n".join(classes))
        model = tg.train(
            data,
            output=Path(name, "run"),
            reading=tg.ReadSettings(multi_label=True),
            classes=None if labels else listed,
        )
        given = [each.labels for each in model.predict([each.text for each in test])]
        estimate = model.run.record.validation
    chosen, targets = (
        membership([label or () for label in side], classes).toarray() > 0
        for side in (given, [each.label for each in test])
    )
    return micro_f1(chosen, targets), 100 * estimate.headline if estimate else np.nan


def main(counts: list[int]) -> None:
    print("| Corpus | Labelled rows | Plain | Ours | Printed |\n|---|---:|---:|---:|---:|")
    for corpus in CORPORA:
        documents = read_corpus(corpus)
        classes = sorted(label_counts(documents))
        training = [each for each in documents if each.split is Split.TRAIN]
        test = [each for each in documents if each.split is Split.TEST]
        for labels in counts:
            scores = []
            for draw in range(DRAWS if labels else 1):
                order = np.random.default_rng(draw).permutation(len(training))[:POOL]
                task = [training[at] for at in order], labels, test, classes
                scores.append([plain(*task), *ours(*task)])
            cells = " | ".join(f"{each:.1f}" for each in np.mean(scores, axis=0))
            print(f"| {corpus} | {labels} | {cells.replace('nan', '–')} |", flush=True)


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [0, 100, 300])
