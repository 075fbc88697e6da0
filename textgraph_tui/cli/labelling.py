"""Commands for a corpus with few labels or none."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textgraph_tui.classification.labels import NONE_OF_THESE
from textgraph_tui.cli.flags import Answers, Data, Force, Json
from textgraph_tui.cli.output import (
    on_terminal,
    print_json,
    print_records,
    print_table,
    reporting,
    say,
    warn,
)
from textgraph_tui.config.labelling import LabellingRequest
from textgraph_tui.config.settings import (
    ComputeSettings,
    EncoderSettings,
    ReadSettings,
    SupervisionSettings,
)
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import counted, one_line, percent

if TYPE_CHECKING:
    from textgraph_tui.labelling.session import LabellingSession

Seed = Annotated[int, typer.Option("--seed", help="Seeds the graph and the choices made in it.")]
Random = Annotated[
    bool, typer.Option("--random", help="Only random texts: the quickest way to a score.")
]
Class = Annotated[
    str | None,
    typer.Option("--class", metavar="NAME", help="Hunt for the likeliest texts of this class."),
]
Like = Annotated[
    str | None, typer.Option(metavar="TEXT", help="Hunt for texts like this one, or these words.")
]


def suggest(
    data: Annotated[
        str, typer.Argument(metavar="DATA or RUN", help="A corpus with unlabelled rows, or a run.")
    ],
    *,
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="How many.")] = 20,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv or .jsonl file to write them to.")
    ] = None,
    hunted: Class = None,
    like: Like = None,
    random: Random = False,
    answers: Answers = None,
    encoder: EncoderSettings,
    supervision: SupervisionSettings,
    reading: ReadSettings,
    compute: ComputeSettings,
    seed: Seed = 0,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """List the unlabelled documents to label next, most useful first.

    Every fifth is drawn at random, since only those can give a score. With --class or --like
    none is.
    """
    from textgraph_tui.labelling.annotations import can_have_answers
    from textgraph_tui.labelling.suggestions import names_run, suggest_documents

    request = LabellingRequest(data, reading, encoder, supervision, compute, seed)
    with reporting() as report:
        found = suggest_documents(
            request, count, answers, report, None, output, random, force, hunted, like
        )
    if as_json:
        print_json(found)
    elif output:
        say(f"Wrote {counted(len(found), 'document')} to {output}. Fill in their labels.")
        if hunted:
            say(f"The hunt learns from misses too: give them their class, or {NONE_OF_THESE}.")
        if can_have_answers(data) and not names_run(data):
            say(f"Then: {command_on_answers('answer', data, answers, '--from', str(output))}")
    elif found and found[0].predicted is None:
        rows = [(each.id, each.reason, one_line(each.text)) for each in found]
        print_table(["Id", "Reason", "Text"], rows)
    elif found:
        print_records(
            found,
            {
                "Id": lambda each: each.id,
                "Reason": lambda each: each.reason,
                "Predicted": lambda each: each.predicted,
                ">Probability": lambda each: percent(each.probability),
                "Text": lambda each: one_line(each.text),
            },
        )


def label(
    data: Data,
    *,
    random: Random = False,
    answers: Answers = None,
    encoder: EncoderSettings,
    supervision: SupervisionSettings,
    reading: ReadSettings,
    compute: ComputeSettings,
    seed: Seed = 0,
) -> None:
    """Label the most useful texts, on a screen that learns as you go.

    Every answer is saved at once, and `label DATA` resumes with the same flags. DATA is never
    changed: export-corpus writes the labelled table.
    """
    request = LabellingRequest(data, reading, encoder, supervision, compute, seed)
    session = _session(request, answers)
    session.only_random = random
    if not on_terminal():
        raise InputError("The app needs a terminal. In a script, use suggest and answer.")
    from textgraph_tui.tui.app import run_app
    from textgraph_tui.tui.navigation import Label

    code = run_app(Label(session))
    if session.log.steps:
        table = session.export_name(".csv")
        export = command_on_answers("export-corpus", data, answers, "-o", table)
        say(f"{session.labels}. Your answers are in {session.log.path}. To train on them:")
        say(f"  {export}\n  {session.request_for_export(table).command_line}")
    raise typer.Exit(code)


def answer(
    data: Data,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="The documents to answer for.")
    ] = None,
    *,
    names: Annotated[
        list[str] | None,
        typer.Option("--label", help="Give them this label. Repeat it in a multi-label corpus."),
    ] = None,
    none: Annotated[bool, typer.Option("--none", help='Label them "none of these".')] = False,
    skip: Annotated[
        bool, typer.Option("--skip", help="Leave them unlabelled. In a hunt, rule them out of it.")
    ] = False,
    neighbours: Annotated[
        int, typer.Option(min=0, help="Include so many of each one's most similar texts.")
    ] = 0,
    table: Annotated[
        Path | None, typer.Option("--from", help="Take the labels of a file that suggest -o wrote.")
    ] = None,
    rename: Annotated[
        tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="Rename or merge a class.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last step.")] = False,
    ask: Annotated[
        bool, typer.Option("--next", help="Refit, estimate accuracy and show the next text.")
    ] = False,
    hunted: Class = None,
    like: Like = None,
    answers: Answers = None,
    encoder: EncoderSettings,
    supervision: SupervisionSettings,
    reading: ReadSettings,
    compute: ComputeSettings,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Give an answer without the labelling screen, and show the totals."""
    actions = bool(names) + none + skip
    others = bool(table) + bool(rename) + undo
    if actions != bool(ids) or actions + others > 1 or (neighbours and not ids):
        raise InputError(
            "Give IDs with one of --label LABEL, --none and --skip; "
            "or one of --from, --rename and --undo."
        )
    is_hunt = hunted is not None or like is not None
    if is_hunt and not (ask or skip):
        raise InputError("--class and --like steer --next and --skip. Give one of those.")
    request = LabellingRequest(data, reading, encoder, supervision, compute, seed)
    session = _session(request, answers)
    with reporting() as report:
        if ids:
            group = list(ids)
            if neighbours:
                for each in ids:
                    group += [near.id for near in session.neighbours(each, neighbours, report)]
            if not skip:
                session.label(group, names or ())
            elif is_hunt:
                session.reject(group, session.labels.spelling(hunted) if hunted else like or "")
            else:
                session.skip(group)
        elif table:
            taken = session.import_labels(table, report)
            if not taken:
                warn(f"{table} has no new label. Fill in its label column.")
        elif rename:
            session.rename(*rename)
        elif undo and session.undo() is None:
            warn("There is nothing to undo.")
        if ask:
            if is_hunt:
                session.hunt(hunted, like=like, report=report)
            session.update(report)
    _print_status(session, ask, as_json)


def command_on_answers(name: str, data: str, answers: Path | None, *flags: str) -> str:
    """A command line that works on the same answers."""
    log = ["--answers", str(answers)] if answers else []
    return shlex.join(["textgraph", name, data, *flags, *log])


def _print_status(session: "LabellingSession", ask: bool, as_json: bool) -> None:
    from textgraph_tui.labelling.hunting import FEW_REMAIN

    labels, question = session.labels, session.next_question() if ask else None
    best = session.suggestion(question.document) if question else None
    few_remain = session.hunting.few_remain if session.hunting else None
    if as_json:
        asked = best and question and asdict(best) | {"reason": question.reason}
        print_json(
            {
                "answers": str(session.log.path),
                "texts": len(session.pool),
                "labelled": labels.count,
                "skipped": len(labels.skipped),
                "classes": labels.class_counts(),
                "estimates": session.estimates,
                "next": asked,
                "few_remain": few_remain,
            }
        )
        return
    say(session.summary())
    if few_remain:
        warn(FEW_REMAIN)
    if question and best:
        say(f"Next ({question.reason}), {one_line(best.id)}: {one_line(best.text)}")
        if best.predicted is not None:
            say(f"Predicted: {one_line(best.predicted)} ({percent(best.probability)})")


def _session(request: LabellingRequest, answers: Path | None) -> "LabellingSession":
    from textgraph_tui.labelling.session import LabellingSession

    with reporting() as report:
        session = LabellingSession(request, answers, report)
    session.check_editable()
    return session
