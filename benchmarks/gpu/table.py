"""The results as the manual's tables."""

from typing import Any

_COLUMNS = {
    "device": ("Device", "{}"),
    "accuracy": ("Test accuracy", "{:.1%}"),
    "seconds": ("Run", "{:.1f} s"),
    "epoch_seconds": ("Epoch", "{:.3f} s"),
    "difference": ("CPU reload differs by", "{:.0e}"),
}


def markdown(results: dict[str, Any]) -> str:
    setup, seconds = results["setup"], results["epoch_seconds"]
    models = [["Model", "Passed", *(title for title, _ in _COLUMNS.values()), "Notes"]]
    for name, check in results["models"].items():
        cells = [
            "" if check[key] is None else form.format(check[key])
            for key, (_, form) in _COLUMNS.items()
        ]
        passed = "yes" if check["passed"] else "NO"
        models.append([f"`{name}`", passed, *cells, ", ".join(check["notes"])])
    epochs = [["TextGCN by", "Epoch", "Times ours"]] + [
        [side, f"{1000 * each:,.1f} ms", f"{each / seconds['textgraph']:.1f}"]
        for side, each in seconds.items()
    ]
    caption = (
        f"{setup['gpu']}; {setup['cpu']}; torch {setup['versions']['torch']}; "
        f"{setup['corpus']}; {setup['encoder']}."
    )
    return "\n\n".join([caption, _table(models), _table(epochs)])


def _table(rows: list[list[str]]) -> str:
    header, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])
