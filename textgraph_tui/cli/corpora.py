"""The commands about corpora: datasets, fetch, check and build-graph."""

from pathlib import Path
from typing import Annotated

import typer

from textgraph_tui.cli.flags import Data, Force, Json, Only, ReadTexts
from textgraph_tui.cli.output import print_json, print_records, print_table, reporting, say
from textgraph_tui.config.settings import (
    VOCABULARY_SETTINGS,
    ClusterSettings,
    GraphSettings,
    ReadSettings,
    ThreadSettings,
)
from textgraph_tui.utils.display import counted, duration, listing, percent
from textgraph_tui.utils.startup import starting_up

Vocabulary = Annotated[GraphSettings, Only(VOCABULARY_SETTINGS)]
_CLASSES_SHOWN = 25


def datasets(as_json: Json = False) -> None:
    """List the known corpora."""
    from textgraph_tui.corpus.known.manifests import known_corpora

    corpora = known_corpora().values()
    if as_json:
        keys = [
            "name",
            "description",
            "documents",
            "classes",
            "preset",
            "credit",
            "terms",
            "available",
        ]
        print_json([{key: getattr(corpus, key) for key in keys} for corpus in corpora])
        return
    print_records(
        corpora,
        {
            "Name": lambda each: each.name,
            ">Documents": lambda each: f"{each.documents:,}" if each.documents else "",
            ">Classes": lambda each: each.classes,
            "State": lambda each: each.state,
            "Description": lambda each: each.description,
        },
    )


def fetch(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A name from `textgraph datasets`, or wordnet.")
    ],
    as_json: Json = False,
) -> None:
    """Download a known corpus, or WordNet, and verify it."""
    from textgraph_tui.corpus.known import download
    from textgraph_tui.corpus.known.manifests import find_corpus
    from textgraph_tui.corpus.resources.synonyms import WORDNET

    corpus = WORDNET if name.lower() == WORDNET.name else find_corpus(name)
    with reporting() as report:
        download.fetch(corpus, report)
    if as_json:
        print_json(
            {"name": corpus.name, "files": [str(file.local) for file in corpus.files.values()]}
        )
    else:
        say(f"{corpus.name} is ready.\nCredit: {corpus.credit}\nTerms: {corpus.terms}")


def check(data: Data, reading: ReadSettings, graph: Vocabulary, as_json: Json = False) -> None:
    """Show what was read, and what will hurt training."""
    from textgraph_tui.pipeline.check import check

    with reporting() as report:
        found = check(data, reading, graph, report)
    if as_json:
        print_json(found)
        return
    for title, fact in found.facts():
        say(f"{title:<11}{fact}")
    if labels := list(found.labels.items()):
        say()
        print_table(
            [">Documents", ">Share", "Label"],
            (
                (f"{count:,}", percent(count / found.documents), label)
                for label, count in labels[:_CLASSES_SHOWN]
            ),
        )
        if rest := labels[_CLASSES_SHOWN:]:
            say(f"Smaller classes: {listing((label for label, _ in rest), 5)}")
    say("\n" + ("\n".join(f"Warning: {text}" for text in found.warnings) or "No warnings."))


def build_graph(
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", help="The .npz file to write.")],
    reading: ReadTexts,
    graph: GraphSettings,
    compute: ThreadSettings,
    cluster: ClusterSettings,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Build the word-document graph, as a SciPy sparse file."""
    with starting_up():
        from textgraph_tui.pipeline.build import build_graph_file

    with reporting() as report:
        threads = compute.thread_count
        built = build_graph_file(data, output, reading, graph, threads, cluster, report, force)
    if as_json:
        print_json(built)
    else:
        say(
            f"Wrote {output} in {duration(built.seconds['total'])}: "
            f"{counted(built.documents, 'document')}, {counted(built.words, 'word')}, "
            f"{counted(built.document_edges, 'document edge')}, "
            f"{counted(built.word_edges, 'word edge')}."
        )
