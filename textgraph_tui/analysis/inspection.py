"""An explanation as JSON: what `explain --json` prints and POST /explain returns."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from textgraph_tui.analysis.explain import Attribution, Explanation, attribute_text
from textgraph_tui.analysis.word_graph import Neighbor
from textgraph_tui.classification.labels import names_in
from textgraph_tui.training.fitted import FittedModel


def explain_text(
    model: FittedModel, text: str, against: str | None = None, label: str | None = None
) -> dict[str, Any]:
    """Explain a new text from the model alone, and so without neighbours or edge weights."""
    attribution = attribute_text(model, text)
    return explanation_json(attribution, attribution.explain(against, label))


def explanation_json(
    attribution: Attribution,
    explanation: Explanation,
    edge_weights: dict[str, float] | None = None,
    neighbors: Sequence[Neighbor] = (),
) -> dict[str, Any]:
    """The text's `edge_weights` and `neighbors` come from the run's graph, if that is at hand."""
    return {
        "predicted": attribution.predicted,
        "predicted_labels": names_in(attribution.answer),
        "explained": explanation.label,
        "probabilities": dict(attribution.ranked),
        **{key: value for key, value in asdict(explanation).items() if key != "label"},
        "words": [
            {
                "word": word,
                "contribution": contribution,
                "edge_weight": None if edge_weights is None else edge_weights.get(word, 0.0),
            }
            for word, contribution in explanation.words.items()
        ],
        "neighbors": list(neighbors),
    }
