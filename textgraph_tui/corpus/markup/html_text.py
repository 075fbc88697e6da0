"""The text that a browser shows for some HTML.

libxml2 reports the tags as it meets them, and no tree is built. A parser that builds the standard's
tree can need quadratic time and memory, for deep nesting and for formatting that is never closed.
"""

import re
from collections.abc import Iterator, Mapping

from lxml import etree

MAX_TAGS = 100_000
_MAX_SHOWN = 2_000_000  # characters
_MAX_DEPTH = 512  # where browsers stop nesting too
_MAX_STYLE_LENGTH = 200_000
_PIECE = re.compile(r"(?s).{1,4096}[^<]*")

_NEVER_SHOWN = re.compile(
    "audio|canvas|datalist|desc|iframe|noembed|noframes|noscript|rp|script|style|template|title|"
    "video|xml"
)
_BLOCK = re.compile(
    "address|article|aside|blockquote|body|br|caption|center|dd|details|dialog|div|dl|dt|fieldset|"
    "figcaption|figure|footer|form|h[1-6]|header|hr|legend|li|main|menu|nav|ol|option|p|pre|"
    "section|summary|table|textarea|tr|ul"
)
_BOXES = {"button", "img", "input", "select", "td", "th"}  # they part words within a line
_HIDING = re.compile(
    r"(?:^|;)(?:display:none|visibility:hidden|opacity:0(?:\.0+)?)(?:!important)?(?:;|$)"
)
_NO_HEIGHT = re.compile(r"(?:^|;)(?:max-)?height:0(?:px)?(?:!important)?(?:;|$)")
_CSS_COMMENT = re.compile(r"(?s)/\*.*?(?:\*/|\Z)|<!--|-->")
_INVISIBLE = re.compile("[\u00ad\u034f\u200b\ufeff]")


def html_text(html: str) -> str:
    """What is visible, with a line for each block. Only the first `MAX_TAGS` tags are read."""
    if html.count("<") > MAX_TAGS:
        html = "<".join(html.split("<", MAX_TAGS)[:-1])
    page = _Page()
    parser = etree.HTMLParser(target=page, encoding="utf-8", huge_tree=True)
    for piece in _PIECE.findall(html):
        if page.depth > _MAX_DEPTH:  # each end tag is looked for among all the open elements
            parser.close()
        parser.feed(piece.encode(errors="replace"))
    if html:
        parser.close()
    lines = _INVISIBLE.sub("", "".join(page.pieces)[:_MAX_SHOWN]).split("\n")
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


class _Page:
    """A parser's target, which gathers the visible pieces of text."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.depth = 0
        self._hidden_at = 0  # the depth of the outermost element that is hidden, if any is
        self._open_pre = 0
        self._style: list[str] | None = None  # the style sheet that is being read
        self._style_left = _MAX_STYLE_LENGTH
        self._hidden_selectors: set[str] = set()

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.depth += 1
        if tag == "style":
            self._style = []
        elif tag == "pre":
            self._open_pre += 1
        if not self._hidden_at and self._is_hidden(tag, attributes):
            self._hidden_at = self.depth
        self._part_words(tag)

    def end(self, tag: str) -> None:
        self._part_words(tag)
        if tag == "style" and self._style is not None:
            sheet, self._style = "".join(self._style)[: self._style_left], None
            self._style_left -= len(sheet)
            self._hidden_selectors.update(_hidden_selectors(sheet))
        elif tag == "pre":
            self._open_pre -= 1
        if self._hidden_at == self.depth:
            self._hidden_at = 0
        self.depth -= 1

    def data(self, text: str) -> None:
        if self._style is not None:
            self._style.append(text)
        elif not self._hidden_at:
            self.pieces.append(text if self._open_pre else text.replace("\n", " "))

    def close(self) -> None:
        self.depth = self._hidden_at = self._open_pre = 0

    def _part_words(self, tag: str) -> None:
        if self._hidden_at:
            return
        if _BLOCK.fullmatch(tag):
            self.pieces.append("\n")
        elif tag in _BOXES:
            self.pieces.append(" ")

    def _is_hidden(self, tag: str, attributes: Mapping[str, str]) -> bool:
        if _NEVER_SHOWN.fullmatch(tag):
            return True
        if not attributes or tag in ("html", "body"):  # a page hides itself only until it loads
            return False
        if "hidden" in attributes or _hides(attributes.get("style", "")):
            return True
        if not self._hidden_selectors:
            return False
        names = [f".{name}" for name in attributes.get("class", "")[:1000].split()]
        names.append(f"#{attributes.get('id', '')}")
        return not self._hidden_selectors.isdisjoint(names + [tag + name for name in names])


def _hides(declarations: str) -> bool:
    """Whether CSS declarations make their element invisible."""
    style = "".join(declarations[:_MAX_STYLE_LENGTH].lower().split())
    return bool(_HIDING.search(style) or ("overflow:hidden" in style and _NO_HEIGHT.search(style)))


def _hidden_selectors(sheet: str) -> Iterator[str]:
    """The selectors that a style sheet hides on every device, and so not within `@media`."""
    depth = 0
    for rule in _CSS_COMMENT.sub("", sheet).split("}"):
        selectors, *blocks = rule.split("{")
        if depth == 0 and len(blocks) == 1 and _hides(blocks[0]):
            yield from map(str.strip, selectors.rpartition(";")[2].split(","))
        depth = max(0, depth + len(blocks) - 1)
