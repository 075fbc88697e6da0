"""Commands that show why a text got its label."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from textgraph_tui.cli.documents import print_documents
from textgraph_tui.cli.flags import Json, ModelName, RunName
from textgraph_tui.cli.output import print_json, print_table, say, warn_of_notice
from textgraph_tui.utils.display import one_line, percent

if TYPE_CHECKING:
    from textgraph_tui.analysis.explain import Attribution, Explanation
    from textgraph_tui.analysis.label_sources import LabelSource
    from textgraph_tui.analysis.word_graph import Neighbor

Against = Annotated[
    str | None,
    typer.Option(
        "--against", metavar="LABEL", help="Explain the gap to this label, such as the true one."
    ),
]
Explained = Annotated[
    str | None, typer.Option("--label", help="Explain this label. Default: the most probable.")
]
_ROWS_SHOWN = 10


def inspect(
    run: RunName,
    identifier: Annotated[str, typer.Argument(metavar="ID", help="A document's id.")],
    against: Against = None,
    label: Explained = None,
    as_json: Json = False,
) -> None:
    """Show a document's prediction, reasons and neighbours."""
    from textgraph_tui.analysis.explain import attribute_document
    from textgraph_tui.analysis.inspection import explanation_json
    from textgraph_tui.analysis.label_sources import sources_for_document
    from textgraph_tui.analysis.neighborhood import around_document
    from textgraph_tui.analysis.scored_run import Review
    from textgraph_tui.analysis.word_graph import WordGraph
    from textgraph_tui.runs.classifier import Classifier

    review = Review(run)
    position = review.run.position_of(identifier)
    classifier = Classifier(review.run, report=warn_of_notice)
    attribution = attribute_document(classifier, position)
    sources = sources_for_document(classifier, position)
    explanation = attribution.explain(against, label)
    word_graph, tokens = WordGraph(review), review.tokens(position)
    neighbors = word_graph.neighbors(tokens, position)
    verdict, document = review.verdict(position), review.run.documents[position]
    text, columns = review.run.visible_text(document.plain_text), dict(document.columns)
    twin = review.twin(position)
    if as_json:
        details = explanation_json(
            attribution, explanation, word_graph.edge_weights(tokens), neighbors
        )
        details["label_sources"] = sources
        details["neighborhood"] = around_document(review, word_graph, tokens, position, explanation)
        print_json(asdict(verdict) | {"text": text, "columns": columns, "twin": twin} | details)
    else:
        say(one_line(f"Document {verdict.id} ({verdict.split}), label {verdict.label or '–'}"))
        for name, cell in columns.items():
            say(f"{one_line(name, 40)}: {one_line(cell, 120)}")
        say(one_line(text, 2000) + "\n")
        if twin is not None:
            say(f"After synonym replacement:\n{one_line(twin, 2000)}\n")
        _print_details(attribution, explanation, neighbors)
        _print_sources(sources)


def explain(
    run: ModelName,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Any text.")],
    against: Against = None,
    label: Explained = None,
    as_json: Json = False,
) -> None:
    """Label a text of your own, and show why."""
    from textgraph_tui.analysis.explain import attribute_text
    from textgraph_tui.analysis.inspection import explain_text, explanation_json
    from textgraph_tui.analysis.label_sources import sources_for_text
    from textgraph_tui.analysis.scored_run import Review
    from textgraph_tui.analysis.word_graph import WordGraph
    from textgraph_tui.runs.classifier import load_model

    classifier = load_model(run, report=warn_of_notice)
    if classifier.run is None:  # a model file has no documents to point to
        if as_json:
            print_json(explain_text(classifier, text, against, label))
        else:
            attribution = attribute_text(classifier, text)
            _print_details(attribution, attribution.explain(against, label))
        return
    word_graph = WordGraph(Review(run))
    attribution, tokens = attribute_text(classifier, text), classifier.encode([text]).tokens
    explanation, neighbors = attribution.explain(against, label), word_graph.neighbors(tokens)
    sources = sources_for_text(classifier, text)
    if as_json:
        details = explanation_json(
            attribution, explanation, word_graph.edge_weights(tokens), neighbors
        )
        print_json(details | {"label_sources": sources})
    else:
        _print_details(attribution, explanation, neighbors)
        _print_sources(sources)


def _print_details(
    attribution: "Attribution",
    explanation: "Explanation",
    neighbors: "list[Neighbor] | None" = None,
) -> None:
    if isinstance(attribution.answer, tuple):
        say(one_line(f"Predicted: {attribution.predicted}"))
    print_table(
        ["Class", ">Probability"], ((label, percent(p)) for label, p in attribution.ranked[:5])
    )
    say(f"\n{explanation.question}\n{explanation.caption}.")
    print_table(
        [">Contribution", "Word"],
        ((f"{value:+.3f}", word) for word, value in explanation.top_words(_ROWS_SHOWN)),
    )
    if neighbors is None:
        return
    say()
    print_table(
        ["Neighbour", "Label", ">Similarity", "Shared words"],
        (
            (each.id, each.label, f"{each.similarity:.2f}", " ".join(each.shared_words))
            for each in neighbors
        ),
    )


def _print_sources(sources: "list[LabelSource]") -> None:
    if sources:
        say("\nLabelled texts whose labels reach this one, and the neighbours on the way:")
    for each in sources:
        heading = f"{one_line(each.label, 40)}, from {one_line(each.id, 40)}"
        say(f"{percent(each.share, 0):>4}  {heading}: {one_line(each.text, 80)}")
        for step in reversed(each.path):
            say(f"        via {one_line(step.id, 40)}: {one_line(step.text, 80)}")


def word(
    run: RunName,
    typed: Annotated[str, typer.Argument(metavar="WORD", help="A word of the run's vocabulary.")],
    as_json: Json = False,
) -> None:
    """Show a word's neighbours, documents and class associations."""
    from textgraph_tui.analysis.neighborhood import around_word
    from textgraph_tui.analysis.scored_run import Review
    from textgraph_tui.analysis.word_graph import WordGraph

    review = Review(run)
    word_graph = WordGraph(review)
    page = word_graph.word_profile(typed)
    if as_json:
        documents = [
            asdict(review.verdict(position)) | {"edge_weight": weight}
            for position, weight in zip(page.documents.tolist(), page.weights, strict=True)
        ]
        print_json(
            {key: getattr(page, key) for key in ("word", "occurrences", "neighbors")}
            | {"lean": page.associations, "documents": documents}
            | {"neighborhood": around_word(review, word_graph, page)}
        )
        return
    say(f"{page.word}: {page.usage}\n")
    print_table(
        ["Class", ">Documents", ">Share", ">Lift"],
        (
            (each.label, each.documents, percent(each.share), f"{each.lift:.1f}×")
            for each in page.associations[:_ROWS_SHOWN]
        ),
    )
    say()
    print_table(
        ["Neighbour", ">PMI", ">Documents"],
        ((each.word, f"{each.pmi:.2f}", each.documents) for each in page.neighbors[:_ROWS_SHOWN]),
    )
    say()
    print_documents(review, page.documents[:_ROWS_SHOWN].tolist(), as_json=False)


COMMANDS = (inspect, explain, word)
