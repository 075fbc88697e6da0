"""All that is known of one prediction: what `inspect`, `explain` and POST /explain give."""

from dataclasses import asdict, dataclass
from typing import Any

from textgraph_tui.analysis.explain import Attribution, Explanation, attribute_text
from textgraph_tui.analysis.label_sources import LabelSource
from textgraph_tui.analysis.neighborhood import Neighbor, Neighborhood
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.scored_run import ScoredDocument
from textgraph_tui.classification.labels import names_in
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.training.fitted import FittedModel


@dataclass(frozen=True)
class Inspection:
    """A text's prediction and its explanation. The last three need a run, and are else None.

    Attributes:
        attribution: The probabilities, and every word's contribution to every class.
        explanation: The contributions to the class that was asked about.
        edge_weights: The text's words, by the weight of their edges in the run's graph.
        neighbors: The most similar training documents.
        label_sources: Where its label came from, by propagation or an encoder's kernel.
    """

    attribution: Attribution
    explanation: Explanation
    edge_weights: dict[str, float] | None
    neighbors: list[Neighbor] | None
    label_sources: list[LabelSource] | None

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        weights, explanation = self.edge_weights, asdict(self.explanation)
        return {
            "predicted": self.attribution.predicted,
            "predicted_labels": names_in(self.attribution.answer),
            "explained": explanation.pop("label"),
            "probabilities": dict(self.attribution.ranked),
            **explanation,
            "words": [
                {
                    "word": word,
                    "contribution": contribution,
                    "edge_weight": None if weights is None else weights.get(word, 0.0),
                }
                for word, contribution in self.explanation.words.items()
            ],
            "neighbors": [asdict(each) for each in self.neighbors or ()],
            "label_sources": [asdict(each) for each in self.label_sources or ()],
        }


@dataclass(frozen=True)
class DocumentInspection(Inspection):
    """The inspection of one of a run's own documents.

    Attributes:
        document: Its id, its split, and its true and predicted labels.
        columns: Its row's other cells.
        augmented_text: Its copy after synonym replacement, if the model trained on one.
        neighborhood: The graph that the app draws around it.
    """

    document: ScoredDocument
    text: str
    columns: dict[str, str]
    augmented_text: str | None
    neighborhood: Neighborhood

    def to_dict(self) -> dict[str, Any]:
        row = {"text": self.text, "columns": self.columns, "twin": self.augmented_text}
        drawn = {"neighborhood": asdict(self.neighborhood)}
        return asdict(self.document) | row | super().to_dict() | drawn


def explain_text(
    model: FittedModel, text: str, against: str | None = None, label: str | None = None
) -> Inspection:
    """Explain a new text from the model alone, which reveals no training document."""
    attribution = attribute_text(model, text)
    return Inspection(attribution, attribution.explain(against, label), None, None, None)


def inspect_text(
    model: StoredModel, text: str, against: str | None = None, label: str | None = None
) -> Inspection:
    """Explain a new text, and find its neighbours if the model has a run."""
    if model.run is None:
        return explain_text(model, text, against, label)
    return _inspect(OpenRun.of(model), text, against, label)


def inspect_document(
    opened: OpenRun, identifier: str, against: str | None = None, label: str | None = None
) -> DocumentInspection:
    """Explain the stored prediction of one of a run's documents."""
    position = opened.run.position_of(identifier)
    found, stored = _inspect(opened, position, against, label), opened.run.documents[position]
    return DocumentInspection(
        **vars(found),
        document=opened.document(position),
        text=opened.run.visible_text(stored.plain_text),
        columns=dict(stored.columns),
        augmented_text=opened.augmented_text(position),
        neighborhood=opened.neighborhood(position, found.explanation),
    )


def _inspect(
    opened: OpenRun, document: int | str, against: str | None, label: str | None
) -> Inspection:
    attribution = opened.attribution(document)
    return Inspection(
        attribution,
        attribution.explain(against, label),
        opened.edge_weights(document),
        opened.neighbors(document),
        opened.label_sources(document),
    )
