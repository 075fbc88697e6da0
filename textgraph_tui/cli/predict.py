"""The command that labels new text."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textgraph_tui.cli.flags import Force, Json, ModelName, NewData, ReadNewTexts, Top
from textgraph_tui.cli.output import say, warn, warn_of_notice
from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.config.settings import ClusterSettings, ComputeSettings
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import counted, percent

if TYPE_CHECKING:
    from textgraph_tui.classification.decision_rule import DecisionRule
    from textgraph_tui.deployment.predict import Labelled
    from textgraph_tui.training.fitted import FittedModel


def predict(
    run: ModelName,
    file: NewData,
    abstention: AbstentionSettings,
    reading: ReadNewTexts,
    compute: ComputeSettings,
    cluster: ClusterSettings,
    top: Top = 0,
    novelty: Annotated[
        bool, typer.Option("--novelty", help="Add a column of novelty. JSON always has it.")
    ] = False,
    keep_columns: Annotated[
        bool, typer.Option("--keep-columns", help="Pass on the input's other columns.")
    ] = False,
    links: Annotated[
        str | None,
        typer.Option("--links", help="A file of links from these documents to the run's, by id."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="Write a .csv file, with the texts, or a .jsonl file. For shards, any other name "
            "is a folder with a JSON Lines file for each, which the same command resumes.",
        ),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Label new text.

    It prints a line for each document: its id, the label and the label's probability.
    A piped line is answered as soon as it arrives.
    """
    from textgraph_tui.utils.startup import starting_up

    with starting_up():
        from textgraph_tui.corpus.source import files_read
        from textgraph_tui.deployment import predict as rows
        from textgraph_tui.deployment.predict import (
            PredictRequest,
            predict_file,
            predict_shards,
            write_shards,
        )
        from textgraph_tui.deployment.shards import find_shards
        from textgraph_tui.runs.classifier import load_model
        from textgraph_tui.runs.outputs import check_output, input_files, remember_table
        from textgraph_tui.utils.paths import user_path

        shards = find_shards(file, cluster, warn_of_notice)
        if shards and links:
            raise InputError("--links is for one file, and not for a folder of shards.")
        suffix = output.suffix.lower() if output else None
        write = {".csv": rows.write_table, ".jsonl": rows.write_json_lines}.get(suffix or "")
        if output and not (write or shards):
            raise InputError(f"-o writes a .csv file or a .jsonl file, and {output} is neither.")
        if as_json and suffix == ".csv":
            raise InputError(
                "--json and a .csv file conflict. Drop --json, or write a .jsonl file."
            )
        model = load_model(run, compute, warn_of_notice)
    if output and write:
        inputs = chain(
            files_read(file, reading),
            [model.path, *(each.path for each in shards)],
            [user_path(links)] if links else [],
            input_files(model.run.record.request) if model.run else [],
        )
        check_output(output, inputs, force=force)
    abstention = abstention.over(model.operating_point)
    rule = model.abstention(abstention)
    if rule.rationale:
        warn(rule.rationale, heading="Note")
    is_json = as_json or suffix not in (None, ".csv")
    novelty = novelty or is_json or abstention.max_novelty is not None
    request = PredictRequest(reading, abstention, top, novelty, keep_columns, links)

    if output and not write:
        labelled = write_shards(model, shards, output, request, cluster, warn_of_notice)
        if not as_json:
            say(f"Labelled {counted(labelled, 'shard')}. {output} has all {len(shards):,}.")
        return
    if shards:
        batches = predict_shards(model, shards, request, cluster, warn_of_notice)
    else:
        batches = predict_file(model, file, request, warn_of_notice)
    batches = _with_summary(batches, model, rule)
    if output and write:
        write(output, batches, request)
        remember_table(output)
        return
    for lines in (rows.json_lines if as_json else rows.text_lines)(batches, request):
        sys.stdout.write(lines)
        sys.stdout.flush()


def _with_summary(
    batches: "Iterable[Labelled]", model: "FittedModel", rule: "DecisionRule"
) -> "Iterator[Labelled]":
    """Pass the batches on, and then say how many labels were withheld, or were guesses."""
    documents = answered = guesses = 0
    for batch in batches:
        labels, known_words = batch.predictions.label, batch.predictions.known_words
        documents, answered = documents + len(labels), answered + len(labels) - labels.count(None)
        if 0 in known_words:
            pairs = zip(labels, known_words, strict=True)
            guesses += sum(label is not None and not count for label, count in pairs)
        yield batch
    if rule.abstains and documents:
        share = percent(answered / documents)
        warn(
            f"Answered {answered:,} of {counted(documents, 'document')} ({share}).", heading="Note"
        )
    if guesses and not model.model.reads_unknown_words():
        warn(f"The label is only a guess for {counted(guesses, 'document')} with no known word.")
