import json
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import textgraph_tui as tg
from tests.deployment.conftest import noisy_rows
from tests.stored.predictions import NEW_TEXTS
from textgraph_tui.runs.model_file import ModelContents

STORED = Path(__file__).parents[1] / "stored" / "1"
TEXTS = [row["text"] for row in noisy_rows(200, seed=9)]


def test_a_file_predicts_as_its_run_does(shipped):
    run, exported = tg.load(shipped.run), tg.load(shipped.file)
    assert exported.classes == run.classes
    np.testing.assert_allclose(exported.probabilities(TEXTS), run.probabilities(TEXTS), atol=0.02)
    novelties = [[each.novelty for each in tg.predict(model, TEXTS)] for model in (run, exported)]
    np.testing.assert_allclose(*novelties, atol=0.02)


def test_the_card_describes_the_run_and_the_cost(textgraph, shipped):
    printed = textgraph("export-model", shipped.run, "-o", "m.safetensors", "--json").json
    record = tg.load(shipped.run).run.record
    assert printed["bytes"] == Path("m.safetensors").stat().st_size
    assert (printed["checksum"], printed["classes"]) == (record.checksum, list("abcde"))
    assert printed["scores"]["test"]["accuracy"] == record.test.accuracy
    cost = printed["cost"]
    assert (cost["split"], cost["accuracy_before"]) == ("test", record.test.accuracy)
    assert cost["accuracy_after"] == tg.evaluate("m.safetensors", shipped.test).accuracy
    with safetensors.safe_open("m.safetensors", "numpy") as file:
        assert json.loads(file.metadata()["model_card"]).items() <= printed.items()


def test_a_file_has_nothing_for_each_training_document(shipped):
    corpus = tg.load(shipped.run).run.corpus
    contents, _ = ModelContents.read(shipped.file)
    sizes = len(corpus.ids), len(corpus.in_graph)
    assert not [name for name, array in contents.weights.items() if len(array) in sizes]
    content = shipped.file.read_bytes()
    assert str(shipped.run.parent).encode() not in content
    assert not any(text.encode() in content for text in corpus.texts(corpus.in_graph))


def test_max_size_is_kept_or_refused(textgraph, shipped):
    limit = shipped.file.stat().st_size / 4
    small = tg.export_model(shipped.run, "small.safetensors", max_size=limit / 1e6)
    assert limit / 2 < Path("small.safetensors").stat().st_size == small.size <= limit
    assert tg.evaluate(small.path, shipped.test).accuracy == small.card.cost.accuracy_after > 0.8
    refused = textgraph("export-model", shipped.run, "-o", "tiny", "--max-size", 0.001)
    assert (refused.code, "needs at least" in refused.err, Path("tiny").exists()) == (
        2,
        True,
        False,
    )


def test_a_file_of_limited_size_keeps_a_precision_beside_a_recall(shipped):
    limit = shipped.file.stat().st_size / 3e6
    small = tg.export_model(shipped.run, "small.safetensors", max_size=limit)
    point = tg.AbstentionSettings(precision=0.8, recall="a=0.9")
    rows = noisy_rows(1000, seed=11)
    predictions = tg.predict(small.path, [row["text"] for row in rows], abstention=point)
    pairs = [(each.label, row["label"]) for each, row in zip(predictions, rows, strict=True)]
    assert np.mean([given == label for given, label in pairs if given]) >= 0.8
    assert np.mean([given == "a" for given, label in pairs if label == "a"]) >= 0.9


def test_a_card_that_lacks_later_keys_has_their_defaults(shipped):
    card = tg.load(shipped.file).card
    later = "operating_point", "quantized_encoder", "distilled_from"
    stored = {key: value for key, value in card.to_dict().items() if key not in later}
    assert type(card).from_dict(json.loads(json.dumps(stored)), card.record) == card


def test_every_truncation_and_alteration_is_refused_by_name(shipped):
    content, damaged = shipped.file.read_bytes(), Path("damaged.safetensors")
    header = 8 + len(content[8 : 8 + int.from_bytes(content[:8], "little")].rstrip())
    draw = np.random.default_rng(0)
    indices = [*draw.integers(header, size=150), *draw.integers(header, len(content), 30)]
    variants = [content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :] for at in indices]
    for variant in [b"", content[:5], content[:header], content[:-1], content + b"\0", *variants]:
        damaged.write_bytes(variant)
        with pytest.raises(tg.InputError, match=r"damaged\.safetensors"):
            tg.load(damaged)


def test_other_files_are_told_apart(textgraph, shipped):
    newer = shipped.file.read_bytes().replace(b'"format_version":"2"', b'"format_version":"9"')
    Path("newer").write_bytes(newer)
    for model, cause in [
        ("newer", "format version 9"),
        (shipped.run / "weights.safetensors", "not a textgraph model file"),
        (shipped.test, "not a textgraph model file"),
        ("absent.safetensors", "no model file"),
    ]:
        outcome = textgraph("predict", model, "-")
        assert (outcome.code, cause in outcome.err) == (2, True)


def test_nothing_of_the_run_is_written_over(textgraph, own_run):
    run = own_run()
    assert textgraph("export-model", run, "-o", run / "weights.safetensors").code == 2


def test_explain_takes_a_file(textgraph, shipped):
    of_run, of_file = (
        textgraph("explain", model, "a1 a2 b3", "--json").json
        for model in (shipped.run, shipped.file)
    )
    assert (of_file["predicted"], of_file["method"], of_file["neighbors"]) == ("a", "exact", [])
    for ours, theirs in zip(of_file["words"], of_run["words"], strict=True):
        assert ours["contribution"] == pytest.approx(theirs["contribution"], abs=0.05)
    assert "a1" in textgraph("explain", shipped.file, "a1 a2 b3").out
    words = {each["word"]: each["contribution"] for each in of_file["words"]}
    assert tg.explain(shipped.file, "a1 a2 b3").words == words


def test_predicting_imports_nothing_heavy(shipped):
    command = [sys.executable, "-X", "importtime", "-m", "textgraph_tui", "predict", shipped.file]
    done = subprocess.run([*command, "-", "--json"], input="a1\n", capture_output=True, text=True)
    assert json.loads(done.stdout)["label"] == "a"
    imported = {line.rpartition("| ")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    heavy = "torch sklearn rich textual pooch fastapi distributed pandas pyarrow"
    assert not imported & {*heavy.split(), "scipy.special", "scipy.linalg", "scipy.stats"}


@pytest.mark.filterwarnings("ignore:With 7 new documents")
def test_every_released_run_exports_and_evaluates(tmp_path):
    with tarfile.open(STORED / "runs.tar.xz") as archive:
        archive.extractall(tmp_path / "runs", filter="data")
    runs = sorted(path.parent for path in tmp_path.rglob("run.json"))
    assert len(runs) > 15
    cpu = tg.ComputeSettings(threads=1, device="cpu")
    for folder in runs:
        run = tg.load(folder, cpu)
        exported = tg.load(tg.export_model(run, "model.safetensors").path, cpu)
        tolerance = 0.02 if exported.card.quantized else 0
        expected = run.probabilities(NEW_TEXTS)
        np.testing.assert_allclose(exported.probabilities(NEW_TEXTS), expected, atol=tolerance)
        assert all(0 <= each.novelty <= 1 for each in tg.predict(exported, NEW_TEXTS)), folder
        assert tg.evaluate(exported, NEW_TEXTS).drift.reference_documents
