"""One class: its scores, top words, typical texts and rivals."""

from dataclasses import dataclass

import numpy as np

from textgraph_tui.analysis.classes import ClassReport, ClassScore
from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.analysis.terms import TermIndex
from textgraph_tui.corpus.documents import Split

_WORDS = 30
_TYPICAL = 50


@dataclass(frozen=True)
class TopWord:
    word: str
    coverage: float  # the share of the class's training documents that contain it
    precision: float  # the share of the training documents containing it that are of the class


@dataclass(frozen=True)
class ConfusedClass:
    label: str
    false_negatives: int  # documents of the class that were predicted as the rival
    false_positives: int  # the rival's documents that were predicted as the class


@dataclass(frozen=True)
class ClassProfile:
    """A class's score, top words, typical documents, and the classes that it is confused with."""

    label: str
    split: str  # of the score and the rivals
    score: ClassScore | None  # None if the split neither has the class nor predicts it
    training_documents: int
    words: list[TopWord]
    typical: list[str]  # ids of training documents, the nearest to the class's centroid first
    rivals: list[ConfusedClass]


def class_profile(
    scored: ScoredRun, terms: TermIndex, report: ClassReport, label: str
) -> ClassProfile:
    """Describe one class. Raises InputError if the run has no such label."""
    is_training = scored.corpus.splits == Split.TRAIN
    is_member = scored.having(label, scored.labels) & is_training
    members = np.flatnonzero(is_member)
    words = terms.distinctive(members, _WORDS)
    contains = terms.tfidf[:, words].sign().T
    inside, overall = contains @ is_member, contains @ is_training
    rivals = [
        ConfusedClass(pair.second, pair.first_as_second, pair.second_as_first)
        if pair.first == label
        else ConfusedClass(pair.first, pair.second_as_first, pair.first_as_second)
        for pair in report.pairs
        if label in (pair.first, pair.second)
    ]
    return ClassProfile(
        label,
        report.split,
        next((score for score in report.classes if score.label == label), None),
        len(members),
        [
            TopWord(terms.words[word], float(count / len(members)), float(count / total))
            for word, count, total in zip(words, inside, overall, strict=True)
        ],
        scored.ids(terms.by_centrality(members)[:_TYPICAL]),
        rivals,
    )
