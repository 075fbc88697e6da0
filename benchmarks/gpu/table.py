"""The results as the manual's tables."""

from typing import Any

# For each kind of check: its table's first title, then the title and format of each key.
_TABLES = {
    "models": (
        "Model",
        {
            "device": ("Device", "{}"),
            "accuracy": ("Test accuracy", "{:.1%}"),
            "difference": ("CPU reload differs by", "{:.0e}"),
            "three_class_difference": ("With three classes", "{:.0e}"),
        },
    ),
    "epochs": ("TextGCN by", {"seconds": ("Epoch", "{:.5f} s")}),
    "tests": ("Tests", {}),
}


def markdown(results: dict[str, Any]) -> str:
    setup = results["setup"]
    caption = (
        f"{setup['gpu']}; {setup['cpu']}; torch {setup['versions']['torch']}; "
        f"{setup['corpus']}; {setup['encoder']}."
    )
    return "\n\n".join(
        [caption, *(_table(kind, results[kind]) for kind in _TABLES if results[kind])]
    )


def _table(kind: str, results: dict[str, dict[str, Any]]) -> str:
    first, columns = _TABLES[kind]
    header = [first, "Passed", *(title for title, _ in columns.values()), "Notes"]
    rows = [header, ["---"] * len(header)]
    for name, result in sorted(results.items()):
        cells = [
            "" if result.get(key) is None else form.format(result[key])
            for key, (_, form) in columns.items()
        ]
        rows.append(
            [f"`{name}`", "yes" if result["passed"] else "NO", *cells, ", ".join(result["notes"])]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
