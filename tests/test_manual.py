"""The manual's links lead somewhere, and the README's example runs."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / f"{name}.md" for name in ("README", "CHANGELOG", "CONTRIBUTING")]
PAGES += sorted((ROOT / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    """The headings, as GitHub spells them in an address."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_and_anchor_resolves():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\((?!http)(.*?)\)", prose(page))
    ]
    assert len(links) > len(PAGES)
    assert [(page.name, link) for page, link in links if not resolves(page, link)] == []


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in readme] == []


@pytest.mark.filterwarnings("ignore::UserWarning")  # about copies among the docstrings
def test_the_readmes_python_example_runs(capsys):
    [source] = re.findall(r"```python\n(.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL)
    exec(source, {})
    accuracy, prediction = capsys.readouterr().out.splitlines()
    assert float(accuracy) > 0.5
    assert 0 < float(prediction.split()[-1]) <= 1
