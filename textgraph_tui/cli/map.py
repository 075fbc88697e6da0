"""The command that maps a run's corpus."""

from textgraph_tui.cli.flags import Json, RunName, open_run
from textgraph_tui.cli.output import print_json, print_table, reporting
from textgraph_tui.config.settings import ThreadSettings


def map(run: RunName, compute: ThreadSettings, as_json: Json = False) -> None:
    """Lay out the documents in two dimensions, and name the regions.

    The map is kept in the run, for the app and the HTML report.
    """
    opened = open_run(run)
    with reporting() as report:
        found = opened.corpus_map(compute.thread_count, report)
    if as_json:
        points = zip(opened.corpus.ids, found.points.astype(float).round(6).tolist(), strict=True)
        documents = [{"id": identifier, "x": x, "y": y} for identifier, (x, y) in points]
        print_json({"documents": documents, "regions": found.regions})
        return
    rows = [
        (f"{each.documents:,}", f"{each.x:.2f}", f"{each.y:.2f}", ", ".join(each.words))
        for each in found.regions
        if each.level == 0
    ]
    print_table([">Documents", ">x", ">y", "Region"], rows)
