import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import textgraph_tui as tg
from tests.samples import flawed_rows, write_rows
from textgraph_tui import _native
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.experiments.sweep import Space, Standing, validation_curves
from textgraph_tui.pipeline.train import train
from textgraph_tui.runs import layout
from textgraph_tui.runs.folders import list_runs
from textgraph_tui.utils.cache import SHARED_GRAPHS


def planned(textgraph, *arguments):
    rows = textgraph("sweep", *arguments, "--report-only", "--json").json
    return [(row["model"], row["settings"]) for row in rows]


def test_a_grid_gives_each_setting_to_the_models_that_have_it(textgraph):
    flags = ["-m", "linear,textgcn", "--window", "5,9", "--set", "c=1,2", "--set", "hidden=8"]
    assert planned(textgraph, "r8", *flags) == [
        (model, f"{settings}window={window}")
        for window in (5, 9)
        for model, settings in [("linear", "c=1.0 "), ("linear", "c=2.0 "), ("textgcn", "")]
    ]


def test_a_file_says_what_flags_do_and_a_flag_wins(textgraph, tmp_path):
    (file := tmp_path / "sweep.toml").write_bytes(
        b'\xef\xbb\xbfdata = "r8"\r\nmodel = "linear"\r\nmin-count = [1, 2]\r\nno_test = true\r\n'
        b"[set]\r\nc = [0.5, 2]\r\n"
    )
    flags = ["r8", "-m", "linear", "--min-count", "1,2", "--no-test", "--set", "c=0.5,2"]
    ending = ["--report-only", "--json"]
    assert (
        textgraph("sweep", "--file", file, *ending).json == textgraph("sweep", *flags, *ending).json
    )
    assert len(planned(textgraph, "--file", file, "--min-count", 3)) == 2
    more = ["-m", "linear,pte", "--set", "width=" + ",".join(map(str, range(100, 170)))]
    assert len(planned(textgraph, "--file", file, *more)) == 2 * (2 + 2 * 70)


def test_a_larger_grid_keeps_what_has_finished_and_warnings_are_passed_on(textgraph, tmp_path):
    (folder := tmp_path / "work").mkdir()
    (folder / "a.csv").write_text("text,label\n" + "x,a\ny,b\nx y,a|b\n" * 9)
    (file := folder / "sweep.toml").write_text('data = "a.csv"\noutput = "out"\nmodel = "linear"')
    assert textgraph("sweep", "--file", file, "--text-column", "none").code == 2
    assert "--label-separator" in textgraph("sweep", "--file", file).err
    rows = textgraph(
        "sweep", "--file", file, "--weighting", "tfidf,bm25+", "--report-only", "--json"
    ).json
    assert [len(row["runs"]) for row in rows] == [1, 0]
    assert Path(rows[0]["runs"][0]).parent == folder / "out"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--window", "5,0"], "--window cannot be 0"),
        (["--set", "hidden=8"], 'no setting "hidden"'),
        (["--set", "width="], "width cannot be"),
        (["--window", "5..9"], "needs --random"),
        (["--encoder", "any", "-m", "linear"], "takes no encoder"),
        (["--classes", "any", "-m", "linear"], "takes no class names"),
        (["--file", "unknown.toml"], '"windows"'),
        (["--file", "list.toml"], "several values"),
        (["--file", "broken.toml"], "not TOML"),
    ],
)
def test_a_bad_plan_is_refused_before_any_trial(textgraph, flags, cause, home):
    for name, text in {"unknown": "windows = 3", "list": "seed = [1, 2]", "broken": "a ="}.items():
        Path(f"{name}.toml").write_text(text)
    outcome = textgraph("sweep", "r8", *flags)
    assert (outcome.code, home.exists()) == (2, False)
    assert cause in outcome.err


def test_random_points_stay_in_range_and_a_longer_search_begins_with_a_shorter():
    space = Space(TrainRequest("r8"), ["linear"], {"window": ["2..9"]}, {"c": ["0.001..1000"]})
    drawn = space.sample(200)
    assert drawn[:20] == space.sample(20)
    assert {each.graph.window for each in drawn} == set(range(2, 10))
    assert 70 < sum(0.001 <= each.settings.c < 1 for each in drawn) < 130
    assert len(Space(TrainRequest("r8"), ["linear"], {"window": ["2", "3"]}, {}).sample(9)) == 2


def test_classes_and_links_go_to_the_default_model_and_an_edit_starts_anew(textgraph, tmp_path):
    (folder := tmp_path / "work").mkdir()
    (folder / "a.csv").write_text("text\n" + "red apple\nblue sky\napple pie\nclear sky\n")
    (folder / "classes.txt").write_text("apple\nsky\n")
    (folder / "links.tsv").write_text("0\t2\tstrong\n")
    (file := folder / "sweep.toml").write_text(
        'data = "a.csv"\nclasses = "classes.txt"\nlinks = "links.tsv"'
    )
    assert textgraph("sweep", "--file", file).code == 2
    (folder / "links.tsv").write_text("0\t2\n")
    [row] = textgraph("sweep", "--file", file, "--json").json
    predicted = tg.predict(row["runs"][0], ["apple", "sky"])
    assert [each.label for each in predicted] == ["apple", "sky"]

    def finished():
        rows = textgraph(
            "sweep", "--file", file, "-m", "graph-linear,linear", "--report-only", "--json"
        )
        return [("--links" in each["command"], len(each["runs"])) for each in rows.json]

    assert finished() == [(True, 1), (False, 0)]
    (folder / "classes.txt").write_text("apple\nsky\nsea\n")
    assert finished() == [(True, 0), (False, 0)]


def test_it_ranks_by_validation_and_goes_past_a_failure(textgraph, separable):
    flags = ["-m", "linear", "--min-count", "100000,1", "--max-words", "2,100", "--json"]
    outcome = textgraph("sweep", separable, *flags)
    best, second, *failed = outcome.json
    assert (best["settings"], best["validation"], best["test"]) == (
        "min_count=1 max_words=100",
        1,
        1,
    )
    assert second["validation"] < 1 and second["test"] is None
    assert all("Lower --min-count" in each["failure"] for each in failed) and len(failed) == 2
    assert {each["run"] for each in textgraph("runs", "--json").json} == {
        *best["runs"],
        *second["runs"],
    }
    assert textgraph("sweep", separable, "-m", "linear", "--min-count", 100000).code == 1


def test_after_a_kill_it_repeats_no_finished_trial(textgraph, separable, tmp_path):
    folder = tmp_path / "sweep"
    arguments = ["sweep", separable, "--window", "3,9", "--seeds", "2", "-o", folder]

    def finished():
        return {run: record for run, record in list_runs(folder) if record.status == "finished"}

    command = [sys.executable, "-m", "textgraph_tui", *arguments]
    with subprocess.Popen(command, start_new_session=True) as process:
        while not finished():
            assert process.poll() is None
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    before = finished()
    assert 0 < len(before) < 4
    assert [row["seeds"] for row in textgraph(*arguments, "--json").json] == [[0, 1], [0, 1]]
    assert before.items() <= finished().items()
    assert not list(folder.rglob("*.npz"))


@pytest.mark.parametrize("model", ["textgcn", "graph-linear"])
def test_a_shared_graph_is_built_once_and_changes_nothing(
    model, trained, request_for, tmp_path, monkeypatch
):
    alone = (trained(model) / layout.WEIGHTS).read_bytes()
    builds, kernel = [], "buffered_word_edges" if model == "textgcn" else "word_edges"
    build = getattr(_native, kernel)
    monkeypatch.setattr(_native, kernel, lambda *given: builds.append(1) or build(*given))
    monkeypatch.setenv(SHARED_GRAPHS, str(tmp_path / "graphs"))
    request = request_for(write_rows(tmp_path / "data.jsonl", flawed_rows()), model)
    for _ in range(2):
        assert (train(request)[0] / layout.WEIGHTS).read_bytes() == alone
    assert len(builds) == 1


def test_it_plots_against_the_share_of_labels(textgraph, separable, tmp_path):
    command = ["sweep", separable, "-m", "linear", "--label-share", "0.5,0.04"]
    outcome = textgraph(*command, "--plot", "label-share", "--plot-file", "curve.svg")
    rows = textgraph(*command, "--report-only", "--json").json
    scores = {row["settings"]: f"{100 * row['validation']:.2f}%" for row in rows}
    plotted = [line.split()[:3] for line in outcome.out.splitlines() if "●" in line]
    assert plotted == [["linear", each, scores[f"label_share={each}"]] for each in ("0.04", "0.5")]
    assert ">label_share<" in (tmp_path / "curve.svg").read_text()


def test_a_curve_holds_the_other_settings_fixed():
    space = Space(
        TrainRequest("r8"), ["linear", "pte"], {"window": ["9", "5"]}, {"width": ["2", "4"]}
    )
    standings = {
        each: Standing(each.model, "", "", None, validation=each.graph.window / 10, spread=0.1)
        for each in space.grid()
    }
    found = validation_curves(standings, "window", is_grid=True)
    points = [(5, 0.5, 0.1), (9, 0.9, 0.1)]
    assert found.curves == dict.fromkeys(["linear", "pte width=2", "pte width=4"], points)
    assert [line.index("●") for _, _, line in found.rows()] == [7, 33] * 3
    assert list(validation_curves(standings, "width", is_grid=False).curves) == ["pte"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--plot", "hidden"], "Choose from: window"),
        (["--plot-file", "a.svg"], "needs --plot"),
        (["--plot", "window", "--plot-file", "a.jpg"], ".png or .svg"),
        (["--label-share", "0.5,2"], "cannot be 2"),
    ],
)
def test_a_plot_that_cannot_be_made_is_refused_before_training(textgraph, flags, message, home):
    outcome = textgraph("sweep", "r8", "--window", "5,9", *flags)
    assert (outcome.code, message in outcome.err, home.exists()) == (2, True, False)
