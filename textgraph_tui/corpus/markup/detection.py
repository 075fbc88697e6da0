"""Telling HTML and e-mail from plain text, for one text and for a corpus."""

import re
from collections.abc import Sequence

from textgraph_tui.config.settings import Markup

_MIN_SHARE_WHOLE = 0.01  # of a corpus's texts: nothing else looks like a page or a message
_MIN_SHARE_FORMATTED = 0.1  # prose with a few tags could be about them
_SEARCHED = 100_000  # characters at each end

_PROSE = "a|b|blockquote|br|em|font|i|li|ol|p|strong|u|ul"
_ELEMENTS = (
    f"{_PROSE}|article|body|center|code|div|h[1-6]|head|hr|html|img|link|main|meta|pre|script|"
    "section|small|span|style|sub|sup|table|tbody|td|th|title|tr"
)
_TAG = rf"<(?:{_ELEMENTS})(?:\s[^<>]*+)?/?>"
_END_TAG = rf"</(?:{_ELEMENTS})>"
_STARTS = re.compile(rf"(?i)<!doctype html|<\?xml[^<>]*+>\s*+<(?:!doctype )?html|{_TAG}")
_LEADING_COMMENTS = re.compile(r"(?s)(?:\s*+<!--.*?-->)*+\s*+")
_ENDS = re.compile(rf"(?i)(?:{_END_TAG}|<(?:br|hr|img)\b[^<>]*+>|-->)\Z")
_PAGE = re.compile(r"(?is)(?:<!doctype html[^<>]*+>|<html[^<>]*+>)\s*+<")
_OPENS = re.compile(f"(?i){_TAG}")
# A tag that is mentioned stands between spaces. One that is used touches what it marks.
_USED = re.compile(
    rf"(?i)(?<=[^\s(\"']){_END_TAG}|(?<=[^\s(\"'])<(?:br|p) ?/?>|<(?:br|p) ?/?>[\w<\r\n]"
)
_NOT_PROSE = re.compile(rf"(?i)</(?!(?:{_PROSE})>)\w")
_CODE = re.compile(r"(?s)```.*?(?:```|\Z)|`[^`\n]*+`")

_HEADER_BLOCK = re.compile(
    r"\s*+(?:From \S++ [^\n]*+\n)?((?:[\w.-]++:[^\n]*+(?:\n|\Z)(?:[ \t][^\n]*+\n)*+){2,})"
)
_HEADER_NAME = re.compile(r"(?m)^([\w.-]++):")
_SENDER = re.compile(r"(?im)^from:[^\n@]*+(?:\n[ \t][^\n@]*+)?@")
_MIME_HEADERS = {"mime-version", "content-transfer-encoding"}
_DELIVERY_HEADERS = {"to", "received", "delivered-to", "return-path", "content-type"}


def is_html(text: str) -> bool:
    """Whether a text uses tags, and does not just mention some or quote them as code."""
    if "<" not in text:
        return False
    return _is_whole_html(text, is_joined=False) or _is_formatted(_without_code(text))


def is_message(text: str) -> bool:
    """Whether a text begins with the headers of an e-mail or of a news post."""
    return bool(_message_headers(text))


def is_mail(text: str) -> bool:
    """Whether a text is a message with a recipient or MIME headers, as news posts seldom are."""
    return not _message_headers(text).isdisjoint(_MIME_HEADERS | _DELIVERY_HEADERS)


def markup_of(texts: Sequence[str], *, is_joined: bool) -> Markup | None:
    """What a sample of a corpus is written in. `is_joined` if a text is several columns."""
    few = max(1, _MIN_SHARE_WHOLE * len(texts))
    messages = list(filter(is_message, texts))
    if sum(map(is_mail, messages)) >= max(few, len(messages) / 2):
        return "e-mail"
    tagged = [text for text in texts if "<" in text]
    whole = sum(_is_whole_html(text, is_joined=is_joined) for text in tagged)
    prose = sum(
        _is_formatted(text) and not _NOT_PROSE.search(text) for text in map(_without_code, tagged)
    )
    if whole >= few or prose >= max(2, _MIN_SHARE_FORMATTED * len(texts)):
        return "HTML"
    return None


def _is_whole_html(text: str, *, is_joined: bool) -> bool:
    """Whether it begins and ends with tags. Another column may be joined to one of its ends."""
    comments = _LEADING_COMMENTS.match(text, 0, _SEARCHED)
    start = comments.end() if comments else 0
    if _PAGE.match(text, start):
        return True
    starts, ends = _STARTS.match(text, start), _ENDS.search(text.rstrip()[-1000:])
    if is_joined and (starts or ends):
        return is_html(text)
    return bool(starts and ends)


def _is_formatted(text: str) -> bool:
    return bool(_OPENS.search(text) and _USED.search(text))


def _without_code(text: str) -> str:
    """Both ends of the text, without what Markdown marks as code."""
    if len(text) > 2 * _SEARCHED:
        text = text[:_SEARCHED] + text[-_SEARCHED:]
    return _CODE.sub(" ", text) if "`" in text else text


def _message_headers(text: str) -> set[str]:
    """The names of a message's headers, or none if the text is not a message."""
    if not (block := _HEADER_BLOCK.match(text, 0, _SEARCHED)):
        return set()
    names = {name.lower() for name in _HEADER_NAME.findall(block[1])}
    is_mime = bool(names & _MIME_HEADERS) or {"subject", "content-type"} <= names
    return names if is_mime or _SENDER.search(block[1]) else set()
