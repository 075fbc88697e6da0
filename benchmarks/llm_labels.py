"""What a language model's answers are worth, replayed through `llm-label` from a stand-in server.

    python -m benchmarks.llm_labels [--calls N] [--draws N] [--skewed] [--as WAY ...]

banking77-llm-labels has recorded answers for banking77's test rows alone. So half of those rows
join the unlabelled training rows and may be asked about, the other half is scored, and they swap.
With --skewed, the class of rank r keeps 2 r^-0.7 of its rows, and is scored with that weight.
"""

import argparse
import gzip
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import textgraph_tui as tg
from benchmarks.common import corpus_path
from tests.labelling.chat_server import chat_server
from textgraph_tui.config.settings import DEFAULT_ENCODER
from textgraph_tui.corpus.origins import LabelOrigin, Origin, with_origin
from textgraph_tui.events import silent

TEACHERS = ("gpt35", "gpt4")
# The origin that the answers are given. With none, the model has only the classes' names.
WAYS = {"evidence": Origin.MODEL, "truth": Origin.OWN, "names": None}


@dataclass(frozen=True)
class Half:
    pool: list[tg.Document]
    askable: list[tg.Document]
    scored: list[tg.Document]
    shares: dict[str, float]

    def accuracy(self, predicted: list[str]) -> float:
        labels = [str(each.label) for each in self.scored]
        weights = [self.shares[each] for each in labels]
        return float(np.average(np.equal(predicted, labels), weights=weights))


def halves(documents: list[tg.Document], draw: int, skewed: bool) -> Iterator[Half]:
    random = np.random.default_rng(draw)
    classes = random.permutation(sorted({str(each.label) for each in documents})).tolist()
    shares = {
        name: min(1, 2 * rank**-0.7) if skewed else 1 for rank, name in enumerate(classes, start=1)
    }

    def unlabelled(rows: list[tg.Document]) -> list[tg.Document]:
        kept = (each for each in rows if random.random() < shares[str(each.label)])
        return [tg.Document(each.id, each.text) for each in kept]

    pool = unlabelled([each for each in documents if each.split is tg.Split.TRAIN])
    shuffled = (documents[at] for at in random.permutation(len(documents)))
    test = [each for each in shuffled if each.split is tg.Split.TEST]
    for first in 0, 1:
        yield Half(pool, unlabelled(test[first::2]), test[1 - first :: 2], shares)


def asked(half: Half, answers: dict[str, str], calls: int, classes: Path) -> list[tg.Document]:
    """The askable rows, with the labels that `llm-label` got for them."""
    by_text = {each.plain_text: answers[each.id] or "" for each in half.askable}
    log = classes.with_name("answers.jsonl")
    log.unlink(missing_ok=True)
    with chat_server(lambda request: by_text[request.text]) as server:
        tg.llm_label(
            half.askable,
            calls,
            url=server.url,
            llm="replay",
            classes=classes,
            encoder=DEFAULT_ENCODER,
            answers=log,
            report=silent,
        )
    return tg.label(half.askable, answers=log).documents()


def student(half: Half, rows: list[tg.Document], origin: Origin | None, classes: Path) -> float:
    """The accuracy of `train` with no setting but the encoder and the classes."""
    if origin is None:
        rows = half.askable
    else:
        rows = [with_origin(each, LabelOrigin(origin)) if each.label else each for each in rows]
    with tempfile.TemporaryDirectory() as folder:
        model = tg.train(
            half.pool + rows,
            encoder=DEFAULT_ENCODER,
            classes=classes,
            output=Path(folder, "run"),
            report=silent,
        )
        predictions = list(model.predict([each.text for each in half.scored], novelty=False))
    return half.accuracy([str(each.label) for each in predictions])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=300)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--skewed", action="store_true")
    parser.add_argument("--as", dest="ways", nargs="+", choices=WAYS, default=list(WAYS))
    arguments = parser.parse_args()
    documents = tg.read(corpus_path("banking77"))
    with gzip.open(corpus_path("banking77-llm-labels")) as file:
        recorded = list(map(json.loads, file))

    scores = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        classes = Path(folder, "classes.txt")
        classes.write_text("\n".join(sorted({str(each.label) for each in documents})))
        for draw in range(arguments.draws):
            for half in halves(documents, draw, arguments.skewed):
                if "names" in arguments.ways:
                    scores["names alone"].append(student(half, [], None, classes))
                for teacher in TEACHERS:
                    answers = {row["id"]: row[teacher] for row in recorded}
                    scores[teacher].append(half.accuracy([answers[e.id] for e in half.scored]))
                    rows = asked(half, answers, arguments.calls, classes)
                    for way in arguments.ways:
                        if way != "names":
                            accuracy = student(half, rows, WAYS[way], classes)
                            scores[f"{teacher} as {way}"].append(accuracy)
    for name, each in scores.items():
        print(f"{name:20}{np.mean(each):6.1%}  ({', '.join(f'{100 * e:.1f}' for e in each)})")


if __name__ == "__main__":
    main()
