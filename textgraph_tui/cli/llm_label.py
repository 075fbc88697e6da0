"""The command that asks a language model for labels."""

from functools import partial
from typing import Annotated

import typer

from textgraph_tui.cli.flags import Answers, Data, Json
from textgraph_tui.cli.labelling import Seed, command_on_answers
from textgraph_tui.cli.output import print_json, reporting, say, warn
from textgraph_tui.config.labelling import LabellingRequest
from textgraph_tui.config.settings import (
    ComputeSettings,
    EncoderSettings,
    ReadSettings,
    SupervisionSettings,
)
from textgraph_tui.labelling.llm import DEFAULT_TIMEOUT


def llm_label(
    data: Data,
    *,
    url: Annotated[
        str, typer.Option(help="An OpenAI-compatible address, such as http://localhost:8080/v1.")
    ],
    llm: Annotated[str, typer.Option(metavar="NAME", help="The model to ask there.")],
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, help="How many texts, earlier ones included.")
    ],
    timeout: Annotated[float, typer.Option(help="Seconds to wait for a reply.")] = DEFAULT_TIMEOUT,
    answers: Answers = None,
    encoder: EncoderSettings,
    supervision: SupervisionSettings,
    reading: ReadSettings,
    compute: ComputeSettings,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Ask a language model which of --classes the most useful texts have.

    Texts go to --url and nowhere else, one a call, with the key in OPENAI_API_KEY if it is set.
    Every answer is saved at once, and the same command resumes without asking anything twice.
    """
    from textgraph_tui.labelling.llm.job import label_with_llm

    request = LabellingRequest(data, reading, encoder, supervision, compute, seed)
    announce = partial(warn, heading="Plan")
    with reporting() as report:
        done = label_with_llm(request, url, llm, count, timeout, answers, announce, report)
    if as_json:
        print_json(done)
        return
    say(str(done))
    if done.labelled or (done.earlier and not done.calls):
        say(f"To review the doubtful answers: {command_on_answers('label', data, answers)}")
        export = command_on_answers("export-corpus", data, answers, "-o", "labelled.csv")
        say(f"For a table to train on: {export}")
