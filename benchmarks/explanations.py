"""Do the words that an explanation ranks first matter more than random ones?"""

import numpy as np

from benchmarks.accuracy import trial
from textgraph_tui.analysis.explain import reasons_for_document, without
from textgraph_tui.analysis.review import Review
from textgraph_tui.catalog import MODELS
from textgraph_tui.classifier import Classifier

DOCUMENTS = 500
DELETED = 5


def mean_falls(review: Review) -> list[float]:
    """The predicted label's probability, and its fall without the top words and random ones."""
    classifier, random = Classifier(review.run), np.random.default_rng(0)
    rows: list[tuple[float, float, float]] = []
    for position in random.permutation(review.labelled("test")).tolist():
        words = list(reasons_for_document(classifier, position).explain().words)
        if len(words) <= DELETED:
            continue
        text = review.text(position)
        spans = list(review.corpus.vocabulary.tokenizer.spans(text))
        variants = [
            without(text, [(span.start, span.end) for span in spans if span.token in deleted])
            for deleted in (
                [],
                words[:DELETED],
                random.choice(words, DELETED, replace=False).tolist(),
            )
        ]
        whole, top, chance = classifier.probabilities(variants)[:, review.predicted[position]]
        rows.append((whole, whole - top, whole - chance))
        if len(rows) == DOCUMENTS:
            break
    return list(np.mean(rows, axis=0))


def main() -> None:
    print("| Model | Corpus | Probability | Fall, top words | Fall, random words |")
    for model in MODELS:
        for corpus in ("r8", "mr"):
            falls = mean_falls(Review(trial(model, corpus, seed=0, inductive=False).output["run"]))
            print(f"| {model} | {corpus} | {' | '.join(f'{fall:.3f}' for fall in falls)} |")


if __name__ == "__main__":
    main()
