"""Remake the pictures in docs/images: `pip install ".[docs]"`, then `python docs/make_images.py`.

It trains on the built-in `pydoc` in a temporary folder, and drives the app with no terminal. The
pictures are set in DejaVu Sans Mono, which must be installed.
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

import resvg_py

import textgraph_tui as tg
from textgraph_tui.corpus.writers import write_documents
from textgraph_tui.tui.app import TextgraphApp
from textgraph_tui.tui.navigation import Label

IMAGES = Path(__file__).parent / "images"
SIZE = (140, 40)
SECONDS_OF_PATIENCE = 120
LABELLING_ANSWERS = 200
# Each picture's keys from the one before, and a text that is drawn once it is complete.
TOUR = {
    "overview": ([], "Suspect labels"),
    "errors": (["2"], "Neighbourhood"),
    "document": (["enter", "d"], "rather than"),
    "confusions": (["o", "4"], "Confused pairs"),
    "map": (["5"], " documents: "),
    "curves": (["g"], "Finished"),
}


def save(app: TextgraphApp, name: str) -> None:
    svg = app.export_screenshot().replace("Fira Code", "DejaVu Sans Mono")
    (IMAGES / f"{name}.png").write_bytes(resvg_py.svg_to_bytes(svg_string=svg, width=1400))
    print(f"Wrote {name}.png")


async def take_labelling(folder: Path) -> None:
    """The corpus's own labels stand in for the answers."""
    documents = tg.read("pydoc")
    labels, table = {each.id: str(each.label) for each in documents}, folder / "docstrings.csv"
    write_documents(table, [tg.Document(each.id, each.text) for each in documents])
    session = tg.label(table)
    for number in range(LABELLING_ANSWERS):
        if number % 10 == 0:
            session.update()
        if question := session.next_question():
            session.label(question.document.id, labels[question.document.id])
    app = TextgraphApp(Label(session))
    async with app.run_test(size=(SIZE[0], 32)) as pilot:
        while not session.is_up_to_date:
            await pilot.pause(0.5)
        await app.workers.wait_for_complete()
        await pilot.pause(0.5)
        save(app, "labelling")


async def take_tour(run: Path) -> None:
    app = TextgraphApp(str(run))
    async with app.run_test(size=SIZE) as pilot:
        for name, (keys, text) in TOUR.items():
            for key in keys:
                await pilot.press(key)
                await pilot.pause(1)
            async with asyncio.timeout(SECONDS_OF_PATIENCE):
                while text.replace(" ", "&#160;") not in app.export_screenshot():
                    await pilot.pause(0.5)
                await app.workers.wait_for_complete()
            await pilot.pause(0.5)
            save(app, name)


def main() -> None:
    """With the argument `tour`, all but the labelling screen."""
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TEXTGRAPH_HOME"] = folder
        run = Path(folder, "pydoc")
        tg.train("pydoc", output=run)
        tg.findings(run)
        tg.corpus_map(run)
        asyncio.run(take_tour(run))
        if sys.argv[1:] != ["tour"]:
            asyncio.run(take_labelling(Path(folder)))


if __name__ == "__main__":
    main()
