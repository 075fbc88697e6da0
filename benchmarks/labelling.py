"""How good `topics`, `suggest` and the labelling session's estimate are.

    python -m benchmarks.labelling topics|suggest|session [--no-encoder] [--rows N] [CORPUS ...]

The corpus's own labels stand in for the user's answers.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

import textgraph_tui as tg
from benchmarks.common import corpus_path
from textgraph_tui.config.settings import DEFAULT_ENCODER
from textgraph_tui.events import silent
from textgraph_tui.labelling.session import LabellingSession
from textgraph_tui.labelling.topic_clusters import Clusterer
from textgraph_tui.labelling.topics import find_topics

CORPORA = ("banking77", "clinc150", "snippets")
SEEDS = range(3)
ANSWERS = (50, 100, 200)
SESSIONS = 10
ANSWERS_PER_REFIT = 14  # the screen refits after each, which would take too long here


class Corpus:
    """A corpus whose training labels are hidden."""

    def __init__(self, name: str, rows: int | None = None) -> None:
        documents = tg.read(corpus_path(name))
        self.labels = {each.id: str(each.label) for each in documents}
        self.test = [each for each in documents if each.split is tg.Split.TEST]
        pool = [each for each in documents if each.split in (tg.Split.TRAIN, None)]
        drawn = np.sort(np.random.default_rng(1).permutation(len(pool))[:rows])
        self.pool = [pool[at]._replace(label=None) for at in drawn]
        self.classes = len({self.labels[each.id] for each in self.pool})

    def session(self, folder: Path, encoder: str | None, seed: int = 0) -> LabellingSession:
        return tg.label(self.pool, encoder=encoder, answers=folder / f"{seed}.jsonl", seed=seed)


def topics(corpus: Corpus, encoder: str | None, folder: Path) -> None:
    """NMI with the classes, beside k-means with as many starts, as the mean over the seeds."""
    learner = corpus.session(folder, encoder).learner()
    nodes, truth = learner.pool.nodes, [corpus.labels[each.id] for each in corpus.pool]
    vectorizer = TfidfVectorizer(stop_words="english", min_df=2, sublinear_tf=True)
    tfidf, clusterings = vectorizer.fit_transform(learner.pool.texts), defaultdict(list)
    lsa = normalize(TruncatedSVD(100, random_state=0).fit_transform(tfidf))
    for seed in SEEDS:
        learner.seed, k_means = seed, KMeans(corpus.classes, n_init=4, random_state=seed)
        clusterings["k-means on LSA"].append(k_means.fit_predict(lsa)[nodes])
        clusterings["k-means on our vectors"].append(k_means.fit_predict(learner.vectors)[nodes])
        for count, name in (corpus.classes, "given"), (None, "chosen"):
            topic = {at: each.topic for each in find_topics(learner, count) for at in each.ids}
            clusterings[f"topics, {name}"].append([topic[each.id] for each in corpus.pool])
            if not encoder:
                graph_alone = Clusterer(learner.embedding, learner.transition, None, seed)
                clusterings[f"the graph alone, {name}"].append(graph_alone.clusters(count)[nodes])
    for name, found in clusterings.items():
        score = np.mean([normalized_mutual_info_score(truth, each) for each in found])
        print(f"  {name}: {score:.1%} with", *(len(set(each)) for each in found), flush=True)


def suggest(corpus: Corpus, encoder: str | None, folder: Path) -> None:
    """Test accuracy of `train` on two labels a class. Classes are numbered, not named."""
    numbers = {name: str(at) for at, name in enumerate(sorted(set(corpus.labels.values())))}
    count = 2 * corpus.classes

    def accuracy(ids: list[str], name: str) -> float:
        given = {each: numbers[corpus.labels[each]] for each in ids}
        documents = [each._replace(label=given.get(each.id)) for each in corpus.pool]
        documents += [each._replace(label=numbers[str(each.label)]) for each in corpus.test]
        protocol = tg.ProtocolSettings(inductive=True)
        model = tg.train(
            documents, encoder=encoder, protocol=protocol, output=folder / name, report=silent
        )
        assert model.run.record.test is not None
        return model.run.record.test.accuracy

    drawn = np.random.default_rng(0).permutation([each.id for each in corpus.pool])[:count]
    print(f"  random: {accuracy(drawn.tolist(), 'random'):.1%}", flush=True)
    for seed in SEEDS:
        chosen = [each.id for each in tg.suggest(corpus.pool, count, encoder=encoder, seed=seed)]
        print(f"  suggested, seed {seed}: {accuracy(chosen, str(seed)):.1%}", flush=True)


def session(corpus: Corpus, encoder: str | None, folder: Path) -> None:
    """The estimate that the screen shows, beside the accuracy on the texts that have no label."""
    learner, sessions = corpus.session(folder, encoder).learner(), []
    for seed in range(SESSIONS):
        labelling, learner.seed = corpus.session(folder, encoder, seed), seed
        with patch.object(labelling, "learner", return_value=learner):  # one graph serves all
            sessions.append(list(_checkpoints(corpus, labelling)))
        print(f"  seed {seed}:", *(f"{a:.1%} / {e:.1%};" for a, e, _ in sessions[-1]), flush=True)
    for answers, points in zip(ANSWERS, np.swapaxes(sessions, 0, 1), strict=True):
        actual, estimated, held = points.T
        error = np.std(estimated - actual, ddof=1) / np.sqrt(SESSIONS)
        print(
            f"  {answers}: {actual.mean():.1%}, estimated {estimated.mean():.1%} ± {error:.1%}, "
            f"in the interval {held.sum():.0f} of {SESSIONS}"
        )


def _checkpoints(
    corpus: Corpus, labelling: LabellingSession
) -> Iterator[tuple[float, float, bool]]:
    """At each of ANSWERS: the accuracy, its estimate, and whether the interval holds it."""
    for answers in range(1, max(ANSWERS) + 1):
        if answers % ANSWERS_PER_REFIT == 1:
            labelling.refit()
        if question := labelling.next_question():
            labelling.label(question.document.id, corpus.labels[question.document.id])
        if answers in ANSWERS:
            labelling.update()
            actual, estimate = _actual_accuracy(corpus, labelling), labelling.estimates[-1]
            yield actual, estimate.accuracy, estimate.interval[0] <= actual <= estimate.interval[1]


def _actual_accuracy(corpus: Corpus, labelling: LabellingSession) -> float:
    labels, pool = labelling.labels, labelling.pool
    probabilities = labelling.learner().probabilities(labels)
    predicted = np.array(labels.classes)[probabilities.argmax(axis=1)]
    truth = [corpus.labels[pool.document(node).id] for node in range(len(pool))]
    return float(np.mean((predicted == truth)[~labels.seen()]))


def main() -> None:
    benchmarks = {each.__name__: each for each in (topics, suggest, session)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--no-encoder", action="store_true")
    parser.add_argument("--rows", type=int, help="Draw a pool of at most this many.")
    arguments = parser.parse_intermixed_args()
    encoder = None if arguments.no_encoder else DEFAULT_ENCODER
    for name in arguments.corpora:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            benchmarks[arguments.benchmark](Corpus(name, arguments.rows), encoder, Path(folder))


if __name__ == "__main__":
    main()
