"""Do the words that an explanation ranks first matter more than random ones?"""

import argparse

import numpy as np

from benchmarks.common import corpus_path, kept_run
from textgraph_tui.analysis.explain import attribute_document
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.config.catalog import MODELS
from textgraph_tui.corpus.known.manifests import find_corpus
from textgraph_tui.corpus.text.tokenizers import without
from textgraph_tui.runs.classifier import Classifier

DOCUMENTS = 500
DELETED = 5


def mean_falls(opened: OpenRun) -> list[float]:
    """The predicted label's probability, and its fall without the top words and random ones."""
    classifier, random = Classifier(opened.run), np.random.default_rng(0)
    rows: list[tuple[float, float, float]] = []
    for position in random.permutation(opened.labelled("test")).tolist():
        words = list(attribute_document(classifier, position).explain().words)
        if len(words) <= DELETED:
            continue
        text = opened.text(position)
        spans = list(opened.corpus.vocabulary.tokenizer.spans(text))
        variants = [
            without(text, [(span.start, span.end) for span in spans if span.token in deleted])
            for deleted in (
                [],
                words[:DELETED],
                random.choice(words, DELETED, replace=False).tolist(),
            )
        ]
        whole, top, chance = classifier.probabilities(variants)[:, opened.predicted[position]]
        rows.append((whole, whole - top, whole - chance))
        if len(rows) == DOCUMENTS:
            break
    return list(np.mean(rows, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["textgcn", "linear"])
    models = parser.parse_args().models

    print("| Model | Corpus | Probability | Fall, top words | Fall, random words |")
    for model in models:
        for corpus in ("r8", "mr"):
            preset = str(find_corpus(corpus).preset) if MODELS[model].paper else "default"
            flags = ("--model", model, "--preset", preset)
            falls = mean_falls(OpenRun(kept_run(f"{corpus}-{model}", corpus_path(corpus), *flags)))
            print(f"| {model} | {corpus} | {' | '.join(f'{fall:.3f}' for fall in falls)} |")


if __name__ == "__main__":
    main()
