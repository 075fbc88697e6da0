"""Each feature as a command, a function and a key in the app, and the files that they work on."""

import asyncio
import gzip
import json
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from pathlib import Path

import textgraph_tui as tg
from benchmarks import serving
from benchmarks.app import ENTER, app_on
from benchmarks.common import corpus_path
from benchmarks.features import peers
from benchmarks.features.peers import POOL, SUGGESTIONS, TABLE, TOPICS
from tests.labelling.chat_server import chat_server
from textgraph_tui.events import silent

RUN, MODEL = "run", "model.safetensors"
_LABELS_PER_CLASS, _CALLS, _REQUESTS = 10, 50, 2000
_CLASSES = "classes.txt"
_LLM_FLAGS = f"--llm any --classes {_CLASSES}"


@dataclass(frozen=True)
class Job:
    """One feature. Its paths are relative to a copy of the folder that `prepare` fills.

    Attributes:
        command: Its arguments, or else a function that runs it as a process and talks to it.
        keys: What to press in the app, and the text that shows that it has answered.
    """

    command: str | Callable[[], object]
    function: Callable[[], object] | None
    peer: Callable[[Path], None] | None = None
    keys: tuple[str, str] | None = None


def _answer_requests() -> None:
    with serving.server(Path(MODEL)) as (_, port):
        request = serving.request_of(json.dumps({"texts": ["a short text"]}).encode())
        asyncio.run(serving.load(port, repeat((request, None), _REQUESTS), disturbed=False))


def _answer_on_screen() -> None:
    with app_on(POOL, subcommand="label") as terminal:
        terminal.wait_for(" labelled")
        terminal.press(ENTER, "Saved", rest=0)


def _answer_in_python() -> None:
    session = tg.label(POOL, report=silent)
    session.refit()
    session.next_question()


def _ask_llm(ask: Callable[[str], object]) -> None:
    """The endpoint is a local one that answers at once."""
    with chat_server(lambda request: _first_class()) as server:
        ask(server.url)


def _first_class() -> str:
    return Path(_CLASSES).read_text("utf-8").partition("\n")[0]


def command(arguments: str, *others: str) -> None:
    process("textgraph_tui", *arguments.split(), *others)


def process(module: str, *arguments: str) -> None:
    subprocess.run([sys.executable, "-m", module, *arguments], check=True, capture_output=True)


JOBS = {
    "train": Job(
        f"train {TABLE} -o new",
        lambda: tg.train(TABLE, output="new", report=silent),
        peers.linear_svc,
    ),
    "few labels": Job(
        f"train {POOL} -o new",
        lambda: tg.train(POOL, output="new", report=silent),
        peers.label_spreading,
    ),
    "build-graph": Job(
        f"build-graph {TABLE} -o new.npz",
        lambda: tg.save_graph(tg.build_graph(TABLE, report=silent), "new.npz"),
        peers.scipy_graph,
    ),
    "predict": Job(
        f"predict {MODEL} {POOL} -o new.csv",
        lambda: list(tg.predict_file(MODEL, POOL, report=silent)),
        peers.fast_text,
    ),
    "topics": Job(
        f"topics {POOL} -n {TOPICS}", lambda: tg.topics(POOL, TOPICS, report=silent), peers.k_means
    ),
    "suggest": Job(
        f"suggest {POOL} -n {SUGGESTIONS}",
        lambda: tg.suggest(POOL, SUGGESTIONS, report=silent),
        peers.k_means_centres,
    ),
    "suspects": Job(
        f"suspects {RUN}",
        lambda: tg.suspects(RUN, report=silent),
        peers.cross_validated_svc,
        ("6", "Suggested"),
    ),
    "map": Job(f"map {RUN}", lambda: tg.corpus_map(RUN), peers.open_tsne, ("5", "zoom 1")),
    "check": Job(f"check {TABLE}", lambda: tg.check(TABLE, report=silent)),
    "findings": Job(f"findings {RUN}", lambda: tg.findings(RUN)),
    "errors": Job(f"errors {RUN}", lambda: tg.mistakes(RUN), keys=("2", "Predicted")),
    "inspect": Job(f"inspect {RUN} 1", lambda: tg.inspect(RUN, "1")),
    "export-model": Job(
        f"export-model {RUN} -o new.safetensors",
        lambda: tg.export_model(RUN, "new.safetensors", report=silent),
    ),
    "evaluate": Job(f"evaluate {MODEL} {POOL}", lambda: tg.evaluate(MODEL, POOL, report=silent)),
    "hunt": Job(
        lambda: command(f"suggest {POOL} --class", _first_class()),
        lambda: tg.suggest(POOL, label=_first_class(), report=silent),
        peers.relevance_feedback,
    ),
    "recall": Job(
        lambda: command(f"coverage {RUN} --class", _first_class()),
        lambda: tg.coverage(RUN, label=_first_class()),
    ),
    "label": Job(_answer_on_screen, _answer_in_python),
    "llm-label": Job(
        lambda: _ask_llm(partial(command, f"llm-label {POOL} -n {_CALLS} {_LLM_FLAGS} --url")),
        lambda: _ask_llm(
            lambda url: tg.llm_label(
                POOL, _CALLS, url=url, llm="any", classes=_CLASSES, report=silent
            )
        ),
    ),
    "serve": Job(_answer_requests, None),
}


def prepare(folder: Path, corpus: str, size: int) -> None:
    """Write a labelled table, the same with few labels, its run, and ours and fastText's model."""
    rows = tg.read(corpus_path(corpus), report=silent)
    random.Random(0).shuffle(rows)
    table = [tg.Document(str(at), each.text, each.label) for at, each in enumerate(rows[:size])]
    pool, seen = [], Counter[object]()
    for each in table:
        seen[each.label] += 1
        pool.append(each if seen[each.label] <= _LABELS_PER_CLASS else each._replace(label=None))
    for name, documents in (TABLE, table), (POOL, pool):
        (folder / name).write_bytes(gzip.compress(b"".join(e.json_line() for e in documents), 1))
    (folder / _CLASSES).write_text("\n".join(map(str, seen)), "utf-8")
    run = tg.train(folder / TABLE, output=folder / RUN, report=silent)
    tg.export_model(run, folder / MODEL, report=silent)
    peers.save_fasttext(folder)
