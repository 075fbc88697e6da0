import gzip
import json
import os
from functools import partial
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

import textgraph_tui as tg
from tests.deployment.conftest import noisy_rows
from tests.samples import write_rows
from textgraph_tui.deployment.shards import find_shards, map_shards

ROWS = noisy_rows(200, seed=5)


@pytest.fixture
def folder():
    Path("data/day=2").mkdir(parents=True)
    write_rows(Path("data/a.jsonl"), ROWS[:50])
    write_rows(Path("data/b.jsonl"), [])
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS[50:120]), "data/c.parquet")
    write_rows(Path("data/day=2/a.jsonl"), ROWS[120:])
    Path("data/_metadata.jsonl").write_text("not a shard")
    write_rows(Path("whole.jsonl"), ROWS)
    return Path("data")


def test_a_folder_gives_the_answers_of_one_file(textgraph, shipped, folder):
    whole = textgraph("predict", shipped.file, "whole.jsonl", "--json").json_lines
    assert textgraph("predict", shipped.file, folder, "--json").json_lines == whole
    sharded, single = (tg.evaluate(shipped.file, each) for each in (folder, "whole.jsonl"))
    assert (sharded.classes, sharded.drift.texts) == (single.classes, single.drift.texts)
    assert sharded.drift.novelty.mean == pytest.approx(single.drift.novelty.mean)


def test_a_shards_path_gives_its_rows_their_columns_as_in_training(textgraph, shipped):
    for label in "ab":
        Path(f"parts/label={label}").mkdir(parents=True)
        rows = [{"text": row["text"]} for row in ROWS if row["label"] == label]
        write_rows(Path(f"parts/label={label}/part-00000-of-00002.jsonl"), rows)
    evaluation = textgraph("evaluate", shipped.file, "parts", "--json")
    assert evaluation.json["labelled"] == evaluation.json["documents"]
    assert evaluation.json["accuracy"] > 0.8 and "only 1 of the 2 shards" in evaluation.err
    labelled = textgraph("predict", shipped.file, "parts", "--json", "--keep-columns")
    assert labelled.json_lines[0]["input_label"] == "a" and "only 1 of the 2" in labelled.err


def test_rows_without_ids_are_named_after_their_shard(shipped, folder):
    write_rows(folder / "b.jsonl", [{"text": "a1"}])
    assert list(tg.predict_file(shipped.file, folder))[50][1].id == "b.jsonl:0"


def test_csv_files_are_shards_unless_they_lie_beside_folders_of_classes(textgraph, shipped):
    Path("tables").mkdir()
    for name in "ab":
        Path(f"tables/{name}.csv").write_text(f"text\n{name}1 {name}2\n")
    predictions = [each for _, each in tg.predict_file(shipped.file, "tables")]
    assert [(each.id, each.label) for each in predictions] == [("a.csv:0", "a"), ("b.csv:0", "b")]
    assert textgraph("predict", shipped.file, "tables", "-o", "tables/a.csv").code == 2
    Path("tables/class").mkdir()
    Path("tables/class/1.txt").write_text("a1")
    assert not find_shards("tables", tg.ClusterSettings())


def test_an_output_folder_is_resumed(textgraph, shipped, folder):
    command = "predict", shipped.file, folder, "-o", "out"
    (folder / "day=2/a.jsonl").write_text('{"text": "a1"}\n{broken')
    assert textgraph(*command).code == 2
    assert not Path("out/_SUCCESS").exists()
    write_rows(folder / "day=2/a.jsonl", ROWS[120:])
    assert "Labelled 1 shard." in textgraph(*command).out
    parts = sorted(Path("out").rglob("*.jsonl"))
    written = [json.loads(line) for part in parts for line in part.read_text().splitlines()]
    assert written == textgraph("predict", shipped.file, "whole.jsonl", "--json").json_lines
    assert Path("out/_SUCCESS").exists()

    write_rows(folder / "a.jsonl", ROWS[:1])
    assert "Labelled 1 shard." in textgraph(*command).out
    assert Path("out/a.jsonl").read_text().count("\n") == 1
    assert "other flags" in textgraph(*command, "--top", 2).err
    assert textgraph("predict", shipped.file, folder, "-o", folder / "out").code == 2


def predicted_texts(model, folder):
    return sorted(document.text for document, _ in tg.predict_file(model, folder))


def test_every_table_is_a_shard_wherever_it_is_linked_from(textgraph, shipped):
    for name in ("data", "elsewhere"):
        Path(name).mkdir()
    Path("data/a.csv").write_text("text\na1\n")
    Path("data/b.json").write_text('[{"text": "b1"}]')
    Path("data/c.json.gz").write_bytes(gzip.compress(b'{"text": "c1"}'))
    Path("data/readme_texts.tsv").write_text("text\na2\n")
    write_rows(Path("elsewhere/d.jsonl"), [{"text": "b2"}])
    for note in ("README.md", "LICENSE", "a.csv.sha256"):
        Path("data", note).write_text("About these files")
    assert predicted_texts(shipped.file, "data") == ["a1", "a2", "b1", "c1"]
    Path("data/linked").symlink_to("../elsewhere")
    assert predicted_texts(shipped.file, "data") == ["a1", "a2", "b1", "b2", "c1"]
    assert textgraph("predict", shipped.file, "data", "-o", "out").code == 0
    assert len(list(Path("out").rglob("*.jsonl"))) == 5
    assert "among the" in textgraph("predict", shipped.file, "data", "-o", "elsewhere/out").err


@pytest.mark.parametrize(
    ("name", "link"), [("part-7", None), ("more.zip", None), ("e.jsonl", "gone"), ("loop", ".")]
)
def test_what_cannot_be_a_shard_stops_the_job(textgraph, shipped, folder, name, link):
    if link:
        (folder / name).symlink_to(link)
    else:
        (folder / name).write_text("a1")
    outcome = textgraph("predict", shipped.file, folder, "-o", "out")
    assert (outcome.code, name in outcome.err, Path("out").exists()) == (2, True, False)
    (folder / name).rename(folder / (f".{name}" if link else f"_{name}"))
    assert len(predicted_texts(shipped.file, folder)) == len(ROWS)


def test_json_files_in_folders_of_classes_are_documents(shipped):
    Path("pile/a").mkdir(parents=True)
    Path("pile/a/1.json").write_text('{"note": "a1"}')
    assert predicted_texts(shipped.file, "pile") == ['{"note": "a1"}']


def test_two_shards_never_share_an_output(textgraph, shipped, folder):
    write_rows(folder / "c.parquet.jsonl", ROWS[:1])
    outcome = textgraph("predict", shipped.file, folder, "-o", "out")
    assert (outcome.code, "c.parquet and c.parquet.jsonl" in outcome.err) == (2, True)


def predict_or_die(marker, model, shard, report):
    """The first worker to get the Parquet shard ends abruptly."""
    if shard.name == "c.parquet" and not marker.exists():
        marker.touch()
        os._exit(1)
    return [each.to_dict() for _, each in tg.predict_file(model, shard.path)]


def test_a_cluster_that_loses_a_worker_gives_the_same_answers(textgraph, shipped, folder):
    pytest.importorskip("distributed")
    from textgraph_tui.pipeline.cluster import connect

    marker, model = Path("died").absolute(), tg.load(shipped.file)
    with connect(tg.ClusterSettings(workers=2)) as client:
        cluster = tg.ClusterSettings(scheduler=client.scheduler.address)
        shards = find_shards(str(folder), cluster)
        results = list(map_shards(partial(predict_or_die, marker), model, shards, cluster))
        assert marker.exists()
        lone = [each.to_dict() for _, each in tg.predict_file(model, folder)]
        assert [each for result in results for each in result] == lone
        for command in ("predict", "evaluate"):
            arguments = command, shipped.file, folder, "--json"
            remote = textgraph(*arguments, "--scheduler", cluster.scheduler)
            assert remote.json_lines == textgraph(*arguments).json_lines
