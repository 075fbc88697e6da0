"""`build-graph` on a cluster writes one machine's bytes."""

import os
import random
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import textgraph_tui as tg
from tests.samples import write_rows
from textgraph_tui.pipeline import sharded_build
from textgraph_tui.pipeline.cluster import connect

pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def scheduler():
    with connect(tg.ClusterSettings(workers=2)) as client:
        yield client.scheduler.address


def write_shards(sizes=(700, 1, 400, 90), change=lambda at, row: row):
    """Shards of different formats, whose words differ in part."""
    draw, start = random.Random(0), 0
    Path("shards").mkdir()
    for number, size in enumerate(sizes):
        words = [f"w{at}" for at in range(10 * number, 10 * number + 60)] + ["the", "한국어"]
        texts = (" ".join(draw.choices(words, k=draw.randint(1, 40))) for _ in range(size))
        rows = [change(at, {"text": text}) for at, text in enumerate(texts, start)]
        if number % 2:
            pd.DataFrame(rows).to_csv(f"shards/part-{number}.csv", index=False)
        else:
            write_rows(Path(f"shards/part-{number}.jsonl"), rows)
        start += size


@pytest.fixture
def both(textgraph, scheduler):
    def build(*flags):
        alone = textgraph("build-graph", "shards", "-o", "alone.npz", *flags)
        shared = textgraph(
            "build-graph", "shards", "-o", "shared.npz", "--scheduler", scheduler, *flags
        )
        assert alone.code == shared.code
        if not alone.code:
            assert Path("alone.npz").read_bytes() == Path("shared.npz").read_bytes()
        return shared

    return build


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--preset", "textgcn"],
        ["--weighting", "bm25+", "--top-k", 3, "--max-words", 50, "--min-pmi", 0.01, "--window", 4],
    ],
)
def test_the_graph_is_one_machines(both, flags):
    write_shards()
    assert both(*flags).code == 0
    assert tg.load_graph("shared.npz").ids == list(map(str, range(1191)))


@pytest.mark.parametrize(("period", "first_id"), [(5000, "T0"), (900, "0")])
def test_a_column_gives_the_ids_only_if_no_two_shards_share_one(both, period, first_id):
    write_shards(change=lambda at, row: row | {"ticket_id": f"T{at % period}"})
    both()
    assert tg.load_graph("shared.npz").ids[0] == first_id


def test_an_id_in_two_shards_is_refused(both):
    write_shards(change=lambda at, row: row | {"id": f"T{at % 900}"})
    assert "repeats the id 'T0', in documents 1 and 901" in both().err.replace('"', "'")


def test_markup_that_begins_late_is_found(both):
    def as_html(at, row):
        return {"text": f"<div><p>{row['text']}</p><br></div>"} if at > 1100 else row

    write_shards((1100, 600), as_html)
    assert "There is HTML" in both().err
    assert "div" not in tg.load_graph("shared.npz").words


def test_a_fault_names_its_shard_and_line(both):
    write_shards()
    with Path("shards/part-2.jsonl").open("a") as file:
        file.write("{oops\n")
    assert "part-2.jsonl, line 401 is not JSON" in both().err


def test_only_a_folder_of_tables_is_shared_out(textgraph):
    write_shards()
    outcome = textgraph("build-graph", "shards/part-0.jsonl", "-o", "g.npz", "--workers", 2)
    assert (outcome.code, "--workers shares out one folder" in outcome.err) == (2, True)


def count_or_die(marker, shard, *arguments):
    if shard.name == "part-2.jsonl" and not marker.exists():
        marker.touch()
        os._exit(1)
    return sharded_build._count_pairs(shard, *arguments)


def test_it_goes_on_after_a_lost_worker(both, monkeypatch):
    write_shards()
    marker = Path("died").absolute()
    monkeypatch.setattr(sharded_build, "_count_pairs", partial(count_or_die, marker))
    assert both().code == 0
    assert marker.exists()


def test_columns_are_checked_across_the_shards(both):
    write_shards((1100, 20), lambda at, row: row if at < 1100 else {"title": "a", "blurb": "b"})
    refused = both()
    assert (refused.code, "more than one column that could be the text" in refused.err) == (2, True)


def test_a_shard_whose_objects_all_lack_the_text_is_only_warned_of(both):
    write_shards((1100, 1, 20), lambda at, row: row if at < 1101 else {"deleted": True})
    built = both()
    assert (built.code, built.err.count("20 objects lack")) == (0, 1)


def test_markup_is_judged_by_as_many_texts_however_small_the_first_shards(both):
    def as_html(at, row):
        return {"text": f"<div><p>{row['text']}</p><br></div>"} if at < 2 else row

    write_shards((1, 1, 1200), as_html)
    assert "HTML" not in both().err
