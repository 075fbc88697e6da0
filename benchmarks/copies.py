"""How many planted near-copies are found, and whether copies still flatter a score."""

import random
from collections.abc import Callable, Sequence

import numpy as np

import textgraph_tui as tg
from benchmarks.common import corpus_path
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.copies import find_copies
from textgraph_tui.pipeline.train import train_in_memory
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.utils.display import percent_range

TEXTS, PLANTED = 3000, 300


def recalls(texts: list[str], *, unspaced: bool) -> list[float]:
    draw = random.Random(0)

    def with_word_changed(text: str) -> str:
        def words(of: str) -> list[str]:
            return [of[at : at + 2] for at in range(0, len(of), 2)] if unspaced else of.split()

        changed = words(text)
        changed[draw.randrange(len(changed))] = draw.choice(words(draw.choice(texts)))
        return ("" if unspaced else " ").join(changed)

    edits: list[Callable[[str], str]] = [
        with_word_changed,
        lambda text: f"{text} #{draw.randrange(10**6)}",
        lambda text: f"RE: {text}\n-- Best regards, John Smith. Sent from my phone",
    ]
    found = (find_copies(texts + list(map(edit, texts[:PLANTED]))).groups for edit in edits)
    return [float(np.mean(groups[len(texts) :] == groups[:PLANTED])) for groups in found]


def trained(documents: Sequence[tg.Document]) -> RunRecord:
    rows: list[dict[str, object]] = [
        {**each.row(), "id": str(at)} for at, each in enumerate(documents)
    ]
    return train_in_memory(TrainRequest("rows"), rows).record


def main() -> None:
    titles = tg.read(corpus_path("agnews-sample"), tg.ReadSettings(text_column="title"))
    reviews = tg.read(corpus_path("mr"))
    hotels = [each.text[:20] for each in tg.read(corpus_path("chnsenticorp-hotel")) if each.text]
    print("| Texts | A word changed | A number added | A signature added |")
    for name, texts in {
        "AG News titles": [each.text for each in titles],
        "MR sentences": [each.text for each in reviews],
        "Chinese reviews, first 20 characters": hotels,
    }.items():
        found = recalls(random.Random(0).sample(texts, TEXTS), unspaced=texts is hotels)
        print(f"| {name} | {' | '.join(f'{each:.0%}' for each in found)} |", flush=True)

    draw = random.Random(0)
    flips = [each._replace(label=draw.choice("ab"), split=None) for each in titles[:300]]
    training = [each for each in titles if each.split is tg.Split.TRAIN]
    print("\n| Corpus | Validation | Test |")
    for name, documents in {
        "300 titles with coin-flip labels, four times each": flips * 4,
        "AG News titles": titles,
        "The same, with every training row doubled": titles + training,
    }.items():
        scores = trained(documents).scores.values()
        cells = (f"{each.accuracy:.1%} ({percent_range(each.interval)})" for each in scores)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
