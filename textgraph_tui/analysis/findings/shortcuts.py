"""Shortcuts: addresses, codes and signatures that give away the label in the training split.

A model that relies on them scores well here, and fails on text from other senders (Geirhos et
al. 2020, "Shortcut learning in deep neural networks").
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from textgraph_tui.analysis.scored_run import Review
from textgraph_tui.corpus.documents import Split

REPEATED = "repeated line"
PATTERNS = {
    "email address": r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+",
    "URL": r"(?:https?://|www\.)[!-~]+",
    "handle": r"(?<![\w.])@\w{2,}",
    "code": r"(?<![A-Za-z0-9])(?=(?:[A-Za-z]*[0-9]){3})[A-Za-z0-9]{5,}",
}
_ADDRESSES = re.compile("|".join(f"({pattern})" for pattern in PATTERNS.values()))
_KINDS = list(PATTERNS)
_SENTENCE_BREAK = re.compile(r"\n|(?<=[.!?])\s|\s--+\s|(?<=[。！？])")
_LETTER = re.compile(r"[^\W\d_]")

_MAX_DOCUMENTS = 20_000
_MARGIN = 1000  # characters read at each end of a text, where headers and signatures are
_LINE_LENGTHS = range(10, 200)
_MIN_DOCUMENTS = 5
_MIN_REPEATS = 10  # of a line: short texts of one class share whole sentences by nature
_MIN_PURITY = 0.9
_SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class Shortcut:
    kind: str
    text: str
    label: str
    purity: float  # the share of its documents that have the label
    positions: list[int]  # the training documents in which it was seen

    @property
    def pattern(self) -> str:
        """A regular expression for every address of its kind, or for this one line."""
        return PATTERNS.get(self.kind) or re.escape(self.text).replace("\\ ", " ")


def find_shortcuts(review: Review) -> list[Shortcut]:
    """Those that predict one label beyond chance, the most widespread first.

    Chance is judged by the Chernoff bound on the binomial tail, with Bonferroni's correction.
    """
    training = review.corpus.members(Split.TRAIN)
    training = training[:: math.ceil(len(training) / _MAX_DOCUMENTS) or 1]
    seen_in = defaultdict(list)
    for position in {review.texts[at]: at for at in training.tolist()}.values():
        for candidate in set(_candidates(review.texts[position])):
            seen_in[candidate].append(position)
    common = {
        key: seen
        for key, seen in seen_in.items()
        if len(seen) >= (_MIN_REPEATS if key[0] == REPEATED else _MIN_DOCUMENTS)
    }
    priors = review.membership[review.labels[training]].sum(axis=0) / max(1, len(training))
    labels_of = np.split(review.membership.indices, review.membership.indptr[1:-1])
    found = []
    for (kind, text), positions in common.items():
        counts = Counter(at for answer in review.labels[positions] for at in labels_of[answer])
        for label, count in counts.most_common(1):
            purity = count / len(positions)
            if purity >= _MIN_PURITY and purity > priors[label]:
                evidence = len(positions) * _bernoulli_divergence(purity, priors[label])
                if evidence > math.log(len(common) / _SIGNIFICANCE):
                    name = review.corpus.label_names[label]
                    found.append(Shortcut(kind, text, name, purity, positions))
    return sorted(found, key=lambda each: (-len(each.positions), each.text))


def _candidates(text: str) -> Iterator[tuple[str, str]]:
    if len(text) > 2 * _MARGIN:
        text = f"{text[:_MARGIN]}\n{text[-_MARGIN:]}"
    for match in _ADDRESSES.finditer(text):
        yield _KINDS[(match.lastindex or 1) - 1], match[0]
    lines = [line for part in _SENTENCE_BREAK.split(text) if (line := part.strip())]
    for line in lines if len(lines) > 1 else ():
        if len(line) in _LINE_LENGTHS and _LETTER.search(line) and "@" not in line:
            yield REPEATED, line


def _bernoulli_divergence(observed: float, expected: float) -> float:
    pairs = (observed, expected), (1 - observed, 1 - expected)
    return sum(p * math.log(p / q) for p, q in pairs if p)
