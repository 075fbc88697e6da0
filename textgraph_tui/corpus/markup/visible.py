"""Deciding once whether a corpus is HTML or e-mail, and then reading each of its texts so."""

import re
from collections.abc import Sequence

from textgraph_tui.config.settings import Markup, ReadSettings
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.features import split_feature_tokens
from textgraph_tui.events import Listener, Notice

SAMPLE_SIZE = 1000

_MAX_ENTITIES = 200_000
_ENTITY = r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"
_NOTICES = {
    "HTML": "There is HTML in the texts. It is read as a browser shows it.",
    "e-mail": "There is e-mail in the texts. Its subject and body are read, without attachments.",
}


def visible_text(text: str, markup: Markup | None) -> str:
    """What a person sees of a text from such a corpus. Plain text stays as it is."""
    if markup is None:
        return text
    # Most corpora have no markup, and need not wait for these.
    from textgraph_tui.corpus.markup.detection import is_html, is_message

    features, text = split_feature_tokens(text)
    if markup == "e-mail" and is_message(text):
        from textgraph_tui.corpus.markup.mail_text import mail_text

        return features + mail_text(text)
    if is_html(text):
        from textgraph_tui.corpus.markup.html_text import html_text

        return features + html_text(text)
    return features + (_unescaped(text) if "&" in text else text)


def visible_documents(documents: list[Document], markup: Markup | None) -> list[Document]:
    """The documents, each with its `visible_text`."""
    if markup is None:
        return documents
    return [each._replace(text=visible_text(each.text, markup)) for each in documents]


def find_markup(
    documents: Sequence[Document], reading: ReadSettings, report: Listener
) -> Markup | None:
    """Decide from the first documents, or else from a `Spread` of them, and tell the user."""
    from textgraph_tui.corpus.markup.detection import markup_of

    samples = [documents[:SAMPLE_SIZE]]
    if (step := sampling_step(len(documents))) > 1:
        samples.append(documents[::step])
    for sample in samples:
        texts = [each.plain_text for each in sample]
        if markup := markup_of(texts, is_joined=len(reading.text_column) > 1):
            report(Notice(f"{_NOTICES[markup]} To keep the source as it is, give --raw-text."))
            return markup
    return None


def sampling_step(documents: int) -> int:
    """How far apart the documents of an evenly spaced sample are."""
    step = 1
    while documents > step * SAMPLE_SIZE:
        step *= 2
    return step


class Spread:
    """An evenly spaced sample of a stream: the one that `find_markup` would take of its list."""

    def __init__(self) -> None:
        self.documents: list[Document] = []
        self._seen, self._step = 0, 1

    def add(self, batch: Sequence[Document]) -> None:
        """Keep some of the stream's next documents."""
        self.documents += batch[-self._seen % self._step :: self._step]
        self._seen += len(batch)
        while len(self.documents) > SAMPLE_SIZE:
            self.documents, self._step = self.documents[::2], 2 * self._step


def _unescaped(text: str) -> str:
    """Decode only whole entities, so that an address with `&copy=1` stays as it is."""
    from html import unescape

    return re.sub(_ENTITY, lambda entity: unescape(entity[0]), text, count=_MAX_ENTITIES)
