"""How well "none of these" is found where CLINC150's out-of-scope texts are a fifth of the data."""

from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from benchmarks.field.corpora import corpus, shots, shuffled, unlabelled
from benchmarks.field.situations import User
from textgraph_tui.classification.labels import NONE_OF_THESE
from textgraph_tui.config.settings import DEFAULT_ENCODER

_OUTSIDERS_IN_POOL = 700  # of 1,000. The others are new text.
_INSIDERS_PER_OUTSIDER = 4


def measure(seed: int, encoder: str | None, labels: int = 5) -> tuple[float, ...]:
    """The catch-all's precision, recall and F1 on new text, and the accuracy of all classes."""
    outside = [each._replace(label=NONE_OF_THESE) for each in corpus("clinc150-out-of-scope")]
    labelled, pool, fresh = [], [], []
    for rows, factor in (outside, 1), (corpus("clinc150"), _INSIDERS_PER_OUTSIDER):
        taken, rest = shots(shuffled(rows, seed), labels)
        labelled += taken
        pool += rest[: factor * _OUTSIDERS_IN_POOL]
        fresh += rest[factor * _OUTSIDERS_IN_POOL : factor * (len(outside) - labels)]
    with TemporaryDirectory() as folder:
        user = User([], seed, Path(folder), encoder)
        run = user.train(user.write(labelled + unlabelled(shuffled(pool, seed))))
        given = [each.label for each in run.predict([e.text for e in fresh], novelty=False)]
    true = [each.label for each in fresh]
    scores = precision_recall_fscore_support(true, given, labels=[NONE_OF_THESE], average="macro")
    return *scores[:3], accuracy_score(true, given)


if __name__ == "__main__":
    print("| Encoder | Precision | Recall | F1 | Accuracy |")
    for name in DEFAULT_ENCODER, None:
        draws = zip(*(measure(seed, name) for seed in range(3)), strict=True)
        print(f"| {name} |", *(f"{100 * fmean(each):.1f} |" for each in draws), flush=True)
