"""spaCy is optional. This loads one of its models, or says how to get it."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.paths import user_path

# Components of spaCy's own models that neither the parser nor the vectors need.
_UNUSED = ("tagger", "morphologizer", "senter", "attribute_ruler", "lemmatizer", "ner")


def folder_of(name: str) -> Path | None:
    """Where the model is, if both it and spaCy are there. Neither is imported."""
    if find_spec("spacy") is None:
        return None
    folder = user_path(name)
    if name.isidentifier() and (package := find_spec(name)) and package.origin:
        folder = Path(package.origin).parent
    return folder.resolve() if (folder / "meta.json").is_file() else None


def install_command(name: str) -> str:
    download = f"python -m spacy download {name}"
    return download if find_spec("spacy") else f"pip install spacy && {download}"


def load_spacy(name: str) -> Any:
    """By a package's name, or from a folder."""
    if folder_of(name) is None:
        raise InputError(
            f"The spaCy model {quoted(name)} is not installed. Run: {install_command(name)}"
        )
    import spacy

    try:
        return spacy.load(str(user_path(name)), exclude=_UNUSED)
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise InputError(f"{quoted(name)} does not load as a spaCy model: {error}") from error


def title_of(pipeline: Any) -> str:
    return "{lang}_{name} {version}".format(**pipeline.meta)
