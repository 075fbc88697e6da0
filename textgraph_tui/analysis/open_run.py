"""A run that is open for analysis. Commands, Python functions and screens show what it returns."""

import weakref
from functools import cached_property
from pathlib import Path

from textgraph_tui.analysis.class_profile import ClassProfile, class_profile
from textgraph_tui.analysis.classes import ClassReport, class_report
from textgraph_tui.analysis.corpus_map import CorpusMap, corpus_map
from textgraph_tui.analysis.editing import Editor
from textgraph_tui.analysis.explain import (
    Attribution,
    Explanation,
    attribute_document,
    attribute_text,
)
from textgraph_tui.analysis.label_sources import LabelSource, label_sources
from textgraph_tui.analysis.neighborhood import (
    NEIGHBORS,
    Neighbor,
    Neighborhood,
    around_document,
    around_word,
    nearest_documents,
)
from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.analysis.search import DocumentSearch
from textgraph_tui.analysis.suspects import Suspects
from textgraph_tui.analysis.terms import TermIndex
from textgraph_tui.analysis.word_graph import WordGraph, WordProfile
from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.events import Listener, silent, warn_of_notices
from textgraph_tui.runs.classifier import Classifier, StoredModel
from textgraph_tui.runs.run import Run

_OF_MODELS: "weakref.WeakKeyDictionary[StoredModel, OpenRun]" = weakref.WeakKeyDictionary()


class OpenRun(ScoredRun):
    """A run with its model, indexes and analyses. Each is loaded once, when first needed.

    A `document` argument is the position of one of the run's documents, or else a new text.

    Args:
        run: A run, its folder or its name.
        compute: The hardware for its model.
        report: Receives the notices of loading the model.
    """

    def __init__(
        self,
        run: Run | str | Path,
        compute: ComputeSettings | None = None,
        report: Listener = warn_of_notices,
    ) -> None:
        super().__init__(run)
        self._compute, self._report = compute, report
        self._class_reports: dict[tuple[str, int | None], ClassReport] = {}
        self._suspects: Suspects | None = None

    @staticmethod
    def of(model: StoredModel) -> "OpenRun":
        """Return a loaded model's run, which stays open for as long as the model lives."""
        if model not in _OF_MODELS:
            opened = _OF_MODELS[model] = OpenRun(model.require_run("This"))
            opened.classifier = weakref.proxy(model)  # or the entry would keep its own key alive
        return _OF_MODELS[model]

    @cached_property
    def classifier(self) -> StoredModel:
        return Classifier(self.run, self._compute, self._report)

    @cached_property
    def terms(self) -> TermIndex:
        return TermIndex(self.corpus)

    @cached_property
    def word_graph(self) -> WordGraph:
        return WordGraph(self, self.terms)

    @cached_property
    def search(self) -> DocumentSearch:
        return DocumentSearch(self)

    @cached_property
    def editor(self) -> Editor:
        return Editor(self, self.suspects)

    def suspects(self, report: Listener = silent) -> Suspects:
        """Find doubtful labels. The first call for a run cross-validates, and reports progress."""
        if self._suspects is None:
            self._suspects = Suspects(self, report)
        return self._suspects

    def class_report(self, split: str | None = None, level: int | None = None) -> ClassReport:
        """Score each class, or a level's parents, on a split: by default, the first scored."""
        key = split or self.scored_splits[0], level
        if key not in self._class_reports:
            self._class_reports[key] = class_report(self, *key)
        return self._class_reports[key]

    def class_profile(self, label: str, split: str | None = None) -> ClassProfile:
        """Describe one class. Raises InputError if the run has no such label."""
        return class_profile(self, self.terms, self.class_report(split), label)

    def corpus_map(self, threads: int = 1, report: Listener = silent) -> CorpusMap:
        """Lay out the documents with t-SNE, or read the layout that the run has kept."""
        return corpus_map(self.run, lambda: self.terms, threads, report)

    def attribution(self, document: int | str) -> Attribution:
        """Split a document's prediction among its words."""
        if isinstance(document, str):
            return attribute_text(self.classifier, document)
        return attribute_document(self.classifier, document)

    def label_sources(self, document: int | str) -> list[LabelSource]:
        """Trace a prediction to labelled documents. Only propagation and kernels have any."""
        return label_sources(self.classifier, document)

    def neighbors(self, document: int | str, count: int = NEIGHBORS) -> list[Neighbor]:
        """Find the most similar training documents."""
        return nearest_documents(self, self.terms, document, count)

    def edge_weights(self, document: int | str) -> dict[str, float]:
        """Weigh a document's edges to its words, the heaviest first."""
        return self.word_graph.edge_weights(self.tokens(document))

    def neighborhood(self, document: int | str, explanation: Explanation) -> Neighborhood:
        """Join a document to the words that explain it, and those to similar documents."""
        return around_document(self, self.terms, self.word_graph, document, explanation)

    def word_neighborhood(self, profile: WordProfile) -> Neighborhood:
        """Join a word to its neighbours by PMI, and those to the documents that have both."""
        return around_word(self, self.terms, self.word_graph, profile)
