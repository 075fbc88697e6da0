"""How many texts of a rare class 100 answers find, beside relevance feedback on TF-IDF.

    python -m benchmarks.hunting [--no-encoder] [CORPUS ...]

Some classes of each corpus are thinned to 0.5% of a pool, and each is hunted from one example. The
corpus's labels stand in for the answers. The class's name is withheld.
"""

import argparse
import time
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import textgraph_tui as tg
from benchmarks.common import corpus_path
from textgraph_tui.classification.labels import NONE_OF_THESE
from textgraph_tui.config.labelling import LabellingRequest
from textgraph_tui.config.settings import DEFAULT_ENCODER, EncoderSettings
from textgraph_tui.labelling.hunting import Hunt
from textgraph_tui.labelling.learner import ActiveLearner
from textgraph_tui.labelling.pool import Pool
from textgraph_tui.runs.edits import Relabel
from textgraph_tui.utils.arrays import Indices

# How many classes of each: the first of a fixed shuffle. The method was chosen on others.
CORPORA = {"banking77": 4, "clinc150": 3, "snippets": 3}
SHARE, ANSWERS, DRAWS = 0.005, 100, 3
MAX_COMMON = 8_000
MAX_ANSWERS = 200  # to wait for a hunt to say that few remain


def thinned(name: str, draw: int) -> tuple[Pool, list[NDArray[np.bool_]]]:
    """An unlabelled pool, and a mask of each rare class's nodes."""
    documents, random = tg.read(corpus_path(name)), np.random.default_rng(draw)
    labels = np.array([each.label for each in documents])
    rare = np.random.default_rng(0).permutation(np.unique(labels))[: CORPORA.get(name, 1)]
    rows = random.permutation(np.flatnonzero(~np.isin(labels, rare)))[:MAX_COMMON]
    size = round(len(rows) * SHARE / (1 - SHARE * len(rare)))
    for each in rare:
        rows = np.append(rows, random.permutation(np.flatnonzero(labels == each))[:size])
    pool = Pool([tg.Document(str(at), documents[at].text) for at in random.permutation(rows)])
    truth = labels[[int(pool.document(node).id) for node in range(len(pool))]]
    return pool, [truth == each for each in rare]


def relevance_feedback(pool: Pool, is_rare: NDArray[np.bool_], example: int) -> int:
    """Continuous active learning: refit after each answer, with 100 random texts as negatives."""
    features = TfidfVectorizer(sublinear_tf=True).fit_transform(pool.texts)
    random, answered = np.random.default_rng(example), [example]
    for _ in range(ANSWERS):
        background: Indices = np.setdiff1d(random.choice(len(pool), 100), answered)
        targets = np.append(is_rare[answered], np.zeros(len(background), bool))
        model = LogisticRegression(C=10, solver="liblinear", dual=True, random_state=0)
        scores = features @ model.fit(features[[*answered, *background]], targets).coef_[0]
        scores[answered] = -np.inf
        answered.append(int(scores.argmax()))
    return int(is_rare[answered[1:]].sum())


def hunt(learner: ActiveLearner, is_rare: NDArray[np.bool_], example: int) -> tuple[int, float]:
    """How many it finds, and the share that it has found when it first says that few remain."""
    pool, answered, recall = learner.pool, [example], np.nan
    answers = [Relabel([pool.original(example).plain_text], "0")]
    hunting = Hunt(learner, labels := pool.labels(answers), "0", None)
    while len(answered) <= (MAX_ANSWERS if np.isnan(recall) else ANSWERS):
        [node] = hunting.upcoming(labels, 1)
        answered.append(node)
        label = "0" if is_rare[node] else NONE_OF_THESE
        answers.append(Relabel([pool.original(node).plain_text], label))
        hunting.update(labels := pool.labels(answers))
        if hunting.few_remain and np.isnan(recall):
            recall = is_rare[answered].sum() / is_rare.sum()
    return int(is_rare[answered[1 : ANSWERS + 1]].sum()), recall


def measure(name: str, encoders: list[str | None]) -> None:
    results, started = defaultdict[str, list[float]](list), time.process_time()
    for draw in range(DRAWS):
        pool, classes = thinned(name, draw)
        random = np.random.default_rng(draw)
        hunts = [(each, int(random.choice(np.flatnonzero(each)))) for each in classes]
        results["To be found"] += [each.sum() - 1 for each in classes]
        results["Relevance feedback"] += [relevance_feedback(pool, *each) for each in hunts]
        for encoder in encoders:
            learner = ActiveLearner(pool, LabellingRequest(name, encoder=EncoderSettings(encoder)))
            method = "Hunt with the encoder" if encoder else "Hunt"
            for each in hunts:
                found, recall = hunt(learner, *each)
                results[method].append(found)
                results[f"{method}: % found when few remain"].append(100 * recall)
    print(f"{name}, {len(pool):,} texts, {time.process_time() - started:.0f} s")
    for title, values in results.items():
        given = [each for each in values if not np.isnan(each)] or [np.nan]
        count = f"{len(given)} of {len(values)} hunts, least {min(given):.0f}"
        print(f"  {title}: {np.mean(given):.1f} ({count})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=list(CORPORA))
    parser.add_argument("--no-encoder", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.corpora:
        measure(name, [None] if arguments.no_encoder else [None, DEFAULT_ENCODER])


if __name__ == "__main__":
    main()
