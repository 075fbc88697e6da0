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

from textgraph_tui.analysis.findings import Finding, Kind
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.worth import loss_without
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.text.content_words import ADDRESSES
from textgraph_tui.utils.display import counted, one_line, percent, quoted

REPEATED = "repeated line"
PATTERNS = ADDRESSES | {"code": r"(?<![A-Za-z0-9])(?=(?:[A-Za-z]*[0-9]){3})[A-Za-z0-9]{5,}"}
_ANY_PATTERN = re.compile("|".join(f"({pattern})" for pattern in PATTERNS.values()))
_KINDS = list(PATTERNS)
_SENTENCE_BREAK = re.compile(r"\n|(?<=[.!?])\s|\s--+\s|(?<=[。！？])")
_LETTER = re.compile(r"[^\W\d_]")

_MOST_FINDINGS = 3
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


def find(opened: OpenRun) -> Iterator[Finding]:
    by_pattern = defaultdict(list)
    for shortcut in _shortcuts(opened):
        by_pattern[shortcut.pattern].append(shortcut)
    covered = {
        pattern: list(dict.fromkeys(at for each in group for at in each.positions))
        for pattern, group in by_pattern.items()
    }
    for pattern in sorted(covered, key=lambda each: -len(covered[each]))[:_MOST_FINDINGS]:
        first, *others = by_pattern[pattern]
        more = f" and {len(others):,} more" if others else ""
        what = "this line" if first.kind == REPEATED else f"every {first.kind}"
        yield Finding(
            KIND.name,
            f"{first.kind} {quoted(first.text)}{more}",
            f"{quoted(first.text)} is in {counted(len(first.positions), 'training document')}, "
            f"{percent(first.purity, 0)} of them {one_line(first.label, 60)}. If new text will not "
            f"have it, ignore {what} and retrain, to see the score without it.",
            opened.ids(covered[pattern]),
            pattern=pattern,
            worth=loss_without(opened, _scored_with(opened, by_pattern[pattern])),
        )


def _scored_with(opened: OpenRun, shortcuts: list[Shortcut]) -> list[int]:
    """The scored documents that have one of these shortcuts, which are all of one pattern."""
    pattern, texts = re.compile(shortcuts[0].pattern), {each.text for each in shortcuts}
    return [
        at
        for at in opened.labelled().tolist()
        if not texts.isdisjoint(pattern.findall(_ends(opened.texts[at])))
    ]


def _shortcuts(opened: OpenRun) -> list[Shortcut]:
    """Find the strings that predict one label beyond chance, the most widespread first.

    Chance is judged by the Chernoff bound on the binomial tail, with Bonferroni's correction.
    """
    training = opened.corpus.members(Split.TRAIN)
    training = training[:: math.ceil(len(training) / _MAX_DOCUMENTS) or 1]
    seen_in = defaultdict(list)
    texts = map(opened.run.visible_text, opened.run.documents.texts(training))
    for text, position in dict(zip(texts, training.tolist(), strict=True)).items():
        for candidate in set(_candidates(_ends(text))):
            seen_in[candidate].append(position)
    common = {
        key: seen
        for key, seen in seen_in.items()
        if len(seen) >= (_MIN_REPEATS if key[0] == REPEATED else _MIN_DOCUMENTS)
    }
    priors = opened.membership[opened.labels[training]].sum(axis=0) / max(1, len(training))
    labels_of = np.split(opened.membership.indices, opened.membership.indptr[1:-1])
    found = []
    for (kind, text), positions in common.items():
        counts = Counter(at for answer in opened.labels[positions] for at in labels_of[answer])
        if not counts:
            continue
        label, count = counts.most_common(1)[0]
        purity = count / len(positions)
        if purity < _MIN_PURITY or purity <= priors[label]:
            continue
        evidence = len(positions) * _bernoulli_divergence(purity, priors[label])
        if evidence > math.log(len(common) / _SIGNIFICANCE):
            found.append(Shortcut(kind, text, opened.corpus.label_names[label], purity, positions))
    return sorted(found, key=lambda each: (-len(each.positions), each.text))


def _ends(text: str) -> str:
    return f"{text[:_MARGIN]}\n{text[-_MARGIN:]}" if len(text) > 2 * _MARGIN else text


def _candidates(text: str) -> Iterator[tuple[str, str]]:
    for match in _ANY_PATTERN.finditer(text):
        yield _KINDS[(match.lastindex or 1) - 1], match[0]
    lines = [line for part in _SENTENCE_BREAK.split(text) if (line := part.strip())]
    if len(lines) < 2:
        return
    for line in lines:
        if len(line) in _LINE_LENGTHS and _LETTER.search(line) and "@" not in line:
            yield REPEATED, line


def _bernoulli_divergence(observed: float, expected: float) -> float:
    pairs = (observed, expected), (1 - observed, 1 - expected)
    return sum(p * math.log(p / q) for p, q in pairs if p)


KIND = Kind("shortcut", find)
