"""The subject and body that a mail program shows for an e-mail's source."""

import binascii
import re
from contextlib import suppress
from email.feedparser import FeedParser
from email.headerregistry import HeaderRegistry
from email.message import Message
from itertools import islice
from typing import Any, cast

import webencodings

from textgraph_tui.corpus.markup.html_text import MAX_TAGS, html_text

MAX_PARTS = 200
_MAX_DEPTH = 16
_MAX_LINES = 150_000  # more than the longest document has, in base64
_MAX_HEADER_LENGTH = 1000
_HEADERS_READ = ("subject", "content-type", "content-disposition", "content-transfer-encoding")
_LINE_END = re.compile(r"\r\n?|\n")
_NOT_BASE64 = re.sub(rb"[A-Za-z0-9+/]", b"", bytes(range(256)))
# What the `email` package raises for some malformed parameters of a header.
_MALFORMED = (ValueError, TypeError, LookupError)
_parse_header = HeaderRegistry()


class _TooManyPartsError(Exception):
    """Stops the parser, whose work for each line grows with the depth."""


class _Part(Message):
    """A message that keeps only what is needed, within the limits."""

    depth = 0

    def set_raw(self, name: str, value: str) -> None:
        if name.lower() in _HEADERS_READ and name not in self:
            super().set_raw(name, value[:_MAX_HEADER_LENGTH])

    def attach(self, payload: Any) -> None:
        if self.depth == _MAX_DEPTH:
            raise _TooManyPartsError
        payload.depth = self.depth + 1
        super().attach(payload)


def mail_text(source: str) -> str:
    """The subject, and below it the body without attachments. A damaged one gives what it can."""
    message = _parse(source.lstrip().encode(errors="replace").decode())
    subject = _LINE_END.sub("", message.get("subject", ""))
    subject = _unencoded(subject, next(filter(None, map(_charset, message.walk())), None))
    if "=?" in subject:
        with suppress(*_MALFORMED):
            subject = str(_parse_header("subject", subject))
    texts, tags = [subject], 0
    for part in _shown_parts(message):
        text = _content(part)
        if part.get_content_subtype() == "html":
            if tags > MAX_TAGS:
                break
            tags += text.count("<")
            text = html_text(text)
        texts.append(text.replace("\r\n", "\n"))
    return "\n".join(filter(None, map(str.strip, texts)))


def _parse(source: str) -> Message:
    """The message, as far as the limits allow."""
    parts: list[_Part] = []

    def new_part(**arguments: Any) -> _Part:
        if len(parts) > MAX_PARTS:
            raise _TooManyPartsError
        parts.append(_Part(**arguments))
        return parts[-1]

    if cut := next(islice(_LINE_END.finditer(source), _MAX_LINES, None), None):
        source = source[: cut.end()]
    parser = FeedParser(new_part)
    parts.clear()  # the parser tries its factory once
    with suppress(_TooManyPartsError, *_MALFORMED):
        parser.feed(source)
        parser.close()
    return parts[0]


def _shown_parts(part: Message) -> list[Message]:
    """The parts of text that a mail program shows, in order."""
    if part.get_content_disposition() == "attachment":
        return []
    if not part.is_multipart():
        # A multipart that is not split has lost its boundary.
        kind = part.get_content_type()
        is_text = kind in ("text/plain", "text/html") or kind.startswith("multipart/")
        return [part] if is_text and str(part.get_payload() or "").strip() else []
    children = list(filter(None, map(_shown_parts, cast(list[Message], part.get_payload()))))
    if part.get_content_subtype() == "alternative":
        children = children[-1:]  # the sender puts the best last
    elif part.get_content_subtype() == "related":
        children = children[:1]  # the rest are what it refers to
    return [each for child in children for each in child]


def _content(part: Message) -> str:
    payload, charset = str(part.get_payload()), _charset(part)
    transfer = part.get("content-transfer-encoding", "").strip().lower()
    if transfer == "base64":
        # Some programs pad every line, and a message that was cut may end within a byte.
        runs = (
            run.translate(None, _NOT_BASE64) for run in payload.encode().split(b"=", _MAX_LINES)
        )
        data = b"".join(
            binascii.a2b_base64((run[:-1] if len(run) % 4 == 1 else run) + b"==") for run in runs
        )
    elif transfer == "quoted-printable":
        codec = charset.codec_info.name if charset else "utf-8"
        data = binascii.a2b_qp(payload.encode("utf-8" if payload.isascii() else codec, "replace"))
    else:
        return _unencoded(payload, charset)
    text: str = webencodings.decode(data, charset or webencodings.UTF8)[0]
    return text


def _charset(part: Message) -> "webencodings.Encoding | None":
    """The part's charset as browsers take its name, unless it is unknown or says nothing."""
    with suppress(*_MALFORMED):
        if (name := part.get_content_charset("us-ascii")) != "us-ascii":
            return webencodings.lookup(name)
    return None


def _unencoded(text: str, charset: "webencodings.Encoding | None") -> str:
    """Text that was sent as it is. It is decoded already, or has a character for each byte."""
    with suppress(UnicodeError):
        return str(webencodings.decode(text.encode("latin-1"), charset or "utf-8", "strict")[0])
    return text
