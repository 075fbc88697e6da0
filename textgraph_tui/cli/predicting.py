"""The command that labels new text."""

import json
import sys
from collections.abc import Iterator
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textgraph_tui.cli.flags import Json, RunName
from textgraph_tui.cli.output import warn, warn_of_notice
from textgraph_tui.config.settings import STANDARD_INPUT, ComputeSettings, ReadSettings
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import counted, one_line

if TYPE_CHECKING:
    from textgraph_tui.training.fitted import Prediction

_STDIN_FILENO = 0


def predict(
    run: RunName,
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="A table or a folder, as for DATA. Any other file, or -, has a document a line.",
        ),
    ],
    reading: ReadSettings,
    compute: ComputeSettings,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write a .csv file, with the texts.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Label new text.

    It prints a line for each document: its id, the label and the label's probability.
    """
    from textgraph_tui.corpus.new_documents import read_new_documents
    from textgraph_tui.runs.classifier import Classifier
    from textgraph_tui.runs.run import Run
    from textgraph_tui.training.fitted import BATCH_SIZE
    from textgraph_tui.utils.csv_files import write_csv
    from textgraph_tui.utils.files import check_output
    from textgraph_tui.utils.paths import user_path

    if output and (as_json or output.suffix.lower() != ".csv"):
        raise InputError("-o writes a .csv file. For JSON, give --json and redirect the output.")
    if output:
        check_output(output, sources=[_STDIN_FILENO if file == STANDARD_INPUT else user_path(file)])
    classifier = Classifier(Run(run), compute, warn_of_notice)
    request = classifier.run.record.request
    documents, copies = tee(read_new_documents(file, reading, request.reading, warn_of_notice))
    is_typed = file == STANDARD_INPUT and sys.stdin.isatty()
    guesses = 0

    def answers() -> Iterator[tuple["Prediction", str]]:
        nonlocal guesses
        predictions = classifier.predict(documents, 1 if is_typed else BATCH_SIZE)
        for prediction, document in zip(predictions, copies, strict=True):
            guesses += prediction.known_words == 0
            yield prediction, document.plain_text

    if output:
        classifier.run.check_output(output)
        rows = ((each.id, each.label, round(each.probability, 6), text) for each, text in answers())
        write_csv(output, ["id", "label", "probability", "text"], rows)
    else:
        for prediction, _ in answers():
            print(json.dumps(vars(prediction)) if as_json else _line(prediction))
    if guesses and not request.encoder.encoder:  # which reads any word
        warn(f"The label is only a guess for {counted(guesses, 'document')} with no known word.")


def _line(prediction: "Prediction") -> str:
    names = (one_line(name, len(name)) for name in (prediction.id, prediction.label))
    return "\t".join([*names, f"{prediction.probability:.4f}"])


COMMANDS = (predict,)
