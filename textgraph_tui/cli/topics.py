"""The command that finds a corpus's topics."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from textgraph_tui.cli.flags import Data, Force, Json, ReadTexts
from textgraph_tui.cli.output import print_json, reporting, say
from textgraph_tui.config.labelling import LabellingRequest
from textgraph_tui.config.settings import ComputeSettings, EncoderSettings, SupervisionSettings
from textgraph_tui.utils.display import counted, one_line

Seed = Annotated[int, typer.Option("--seed", help="Seeds the graph and the clustering.")]
_EXAMPLES_SHOWN = 3


def topics(
    data: Data,
    *,
    count: Annotated[
        int | None,
        typer.Option("--count", "-n", min=1, help="How many. Default: chosen from the graph."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv or .jsonl table of the texts and topics."),
    ] = None,
    encoder: EncoderSettings,
    links: Annotated[str | None, typer.Option(help="A file of links, as train takes it.")] = None,
    reading: ReadTexts,
    compute: ComputeSettings,
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Find groups of similar texts, with their words and typical texts."""
    from textgraph_tui.labelling.topics import topics_of_corpus

    supervision = SupervisionSettings(links=links)
    request = LabellingRequest(data, reading, encoder, supervision, compute, seed)
    with reporting() as report:
        found = topics_of_corpus(request, count, report, output=output, force=force)
    if as_json:
        keys = ("topic", "size", "words", "examples")
        print_json([{key: getattr(each, key) for key in keys} for each in found])
        return
    for each in found:
        say(f"Topic {each.topic}, {counted(each.size, 'text')}: {each.name}")
        for text in each.examples[:_EXAMPLES_SHOWN]:
            say(f"    {one_line(text, 150)}")
    if output:
        train = shlex.join(["textgraph", "train", str(output), *encoder.arguments()])
        say(f"Wrote {output}. For a model that gives new texts these topics: {train}")
