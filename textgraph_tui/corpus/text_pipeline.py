"""From a raw row to the text that a model reads, alike in training and in every prediction.

Documents keep their text as it was written, so that lists and exports give back the original.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import IgnoreSettings, Markup, ReadSettings
from textgraph_tui.corpus.documents import Document, canonical
from textgraph_tui.corpus.features import as_feature_token, split_feature_tokens
from textgraph_tui.corpus.markup.visible import visible_text
from textgraph_tui.corpus.origins import TEXT_ORIGIN, provenance_cell, with_provenance
from textgraph_tui.corpus.readers.columns import Schema
from textgraph_tui.corpus.text.tokenizers import TOKENIZERS, Tokenizer, without
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted

if TYPE_CHECKING:
    from textgraph_tui.corpus.text.patterns import Pattern

Columns = Mapping[str, tuple[str, ...]]  # by role: "text", and perhaps "label"

_JOINER = " + "  # between the columns in a `text_origin`


@dataclass(frozen=True)
class TextPipeline:
    """Turns a raw row into the text that a model reads.

    Attributes:
        reading: How the training data was read, with the columns that were found there.
        ignored: What is removed from every text.
        tokenizer: Says what a word is.
        markup: If the training data had any, a text is read as a person would see it.
    """

    reading: ReadSettings
    ignored: IgnoreSettings
    tokenizer: Tokenizer
    markup: Markup | None

    @classmethod
    def of(cls, request: TrainRequest, columns: Columns | None = None) -> Self:
        """`columns` are from `columns_read`."""
        given = {role: request.reading.columns_for(role) for role in ("label", "feature")}
        found: dict[str, Any] = {
            f"{role}_column": names for role, names in {**given, **(columns or {})}.items()
        }
        tokenizer = TOKENIZERS[request.graph.recipe.tokenizer]
        return cls(replace(request.reading, **found), request.ignored, tokenizer, request.markup)

    def __call__(self, texts: list[str]) -> list[str]:
        """What the model reads of these texts. Give no text twice: a pattern may match anew."""
        if not self._changes_text:
            return texts
        return self.without_ignored(list(map(self.visible, texts)))

    def visible(self, text: str) -> str:
        """The text to show to a person: without its markup, but with what is ignored."""
        return visible_text(text, self.markup)

    def documents(self, documents: list[Document]) -> list[Document]:
        """The documents as the model reads them."""
        if not self._changes_text:
            return documents
        texts = self([each.text for each in documents])
        return [each._replace(text=text) for each, text in zip(documents, texts, strict=True)]

    def without_ignored(self, texts: list[str]) -> list[str]:
        """The texts with a space for each ignored pattern's match, and then each ignored word.

        Give many at once, since the limit on a pattern's time is for the call.
        """
        for pattern in self._patterns:
            parts = list(map(split_feature_tokens, texts))
            rests = pattern.replace(rest for _, rest in parts)
            texts = [features + rest for (features, _), rest in zip(parts, rests, strict=True)]
        return list(map(self._without_words, texts)) if self._words else texts

    def _without_words(self, text: str) -> str:
        spans = self.tokenizer.spans(text)
        return without(
            text, [(each.start, each.end) for each in spans if each.token in self._words]
        )

    @cached_property
    def _changes_text(self) -> bool:
        return bool(self.markup or self._patterns or self._words)

    @cached_property
    def _patterns(self) -> "list[Pattern]":
        if not (sources := self.ignored.ignore_pattern):
            return []
        from textgraph_tui.corpus.text.patterns import Pattern  # `predict` seldom needs regex

        return list(map(Pattern, sources))

    @cached_property
    def _words(self) -> set[str]:
        return {token_of(word, self.tokenizer) for word in self.ignored.ignore_word}


def token_of(word: str, tokenizer: Tokenizer) -> str:
    """The one token that a user means by `word`, or an InputError."""
    if tokenizer.tokens(as_feature_token(word)) == [word]:
        return word
    if len(tokens := tokenizer.tokens(word)) != 1:
        raise InputError(
            f"{quoted(word)} is {len(tokens)} tokens, not one. Ignore it as a pattern."
        )
    return tokens[0]


def columns_read(schema: Schema, documents: Sequence[Document]) -> dict[str, tuple[str, ...]]:
    """The columns in which to look for new data's text and label, given those of training.

    An export has its text under `text`, and says in `text_origin` where that came from.
    """
    columns = {"text": schema.columns.get("text", ()), "label": schema.columns.get("label", ())}
    if len(columns["label"]) > 1:  # 0/1 columns, which only a flag can choose
        del columns["label"]
    if cell := provenance_cell(documents[0].columns, TEXT_ORIGIN):
        origin, read = tuple(cell.split(_JOINER)), list(map(canonical, columns["text"]))
        if read == ["text"] or [name.removeprefix("input_") for name in read] == [
            canonical(name).removeprefix("input_") for name in origin
        ]:
            columns["text"] = origin
    return {role: names for role, names in columns.items() if names}


def with_text_origin(documents: list[Document], columns: Sequence[str]) -> list[Document]:
    """The documents for an export, which names the `columns` that their text came from."""
    if list(map(canonical, columns)) in ([], ["text"]):
        return documents
    return [with_provenance(each, TEXT_ORIGIN, _JOINER.join(columns)) for each in documents]
