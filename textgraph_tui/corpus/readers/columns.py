"""Which column holds the text, the label, the id and the split."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.documents import canonical
from textgraph_tui.corpus.readers.records import Header
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import listing, quoted

ROLES = ("text", "label", "id", "split")

# Names in an earlier group win. Two from one group are ambiguous.
_USUAL_NAMES = {
    "text": (
        "text",
        "texts body content review sentence message comment document abstract description tweet"
        " review_text full_text comment_text utterance",
        "title subject headline summary question",
    ),
    "label": ("label", "labels class category target", "topic sentiment intent tag polarity"),
    "id": ("id", "doc_id document_id"),
    "split": ("split", "partition subset"),
}


def is_usual_name(name: str) -> bool:
    return any(canonical(name) in group.split() for each in _USUAL_NAMES.values() for group in each)


class MissingColumnError(InputError):
    """A needed column is not among the names, which may therefore not be the header."""


@dataclass(frozen=True)
class ColumnFinder:
    source: str
    settings: ReadSettings
    roles: tuple[str, ...] = ROLES
    required: tuple[str, ...] = ("text",)
    likely_text: str | None = None  # tried before the usual names
    may_lack: tuple[str, ...] = ()  # roles that need no column, even if a flag names one

    @property
    def encoding(self) -> str:
        return self.settings.encoding

    def chosen(self, role: str) -> str | None:
        """The name given by flag; an empty one says that there is no such column."""
        name: str | None = getattr(self.settings, f"{role}_column")
        return name

    def find(self, names: list[str]) -> dict[str, int]:
        """The position of each role's column, for the roles that have one."""
        claimed = {canonical(name) for role in self.roles if (name := self.chosen(role))}
        found = {}
        for role in self.roles:
            matches = self._matches(role, names, claimed)
            if len(matches) > 1:
                raise self.ambiguous(role, (names[position] for position in matches))
            if matches:
                found[role] = matches[0]
        return found

    def positions(self, names: list[str]) -> dict[str, int]:
        """The same, where every needed column must be among the names."""
        found = self.find(names)
        if error := self.missing(found, names):
            raise error
        return found

    def header(self, names: list[str]) -> Header:
        return Header(names, {role: names[at] for role, at in self.positions(names).items()})

    def missing(self, found: Collection[str], names: list[str]) -> MissingColumnError | None:
        for role in self.roles:
            is_needed = role in self.required or self.chosen(role)
            if is_needed and role not in found and role not in self.may_lack:
                return MissingColumnError(
                    f"{self.source} has no column {quoted(self.chosen(role) or role)}. "
                    f"It has: {listing(names)}. Choose one with --{role}-column."
                )
        return None

    def ambiguous(self, role: str, names: Iterable[str]) -> InputError:
        return InputError(
            f"{self.source} has more than one column that could be the {role}: {listing(names)}. "
            f"Choose one with --{role}-column, and rename any that share a name."
        )

    def _matches(self, role: str, names: list[str], claimed: set[str]) -> list[int]:
        chosen = self.chosen(role)
        if chosen == "":
            return []
        if chosen is not None and names.count(chosen) == 1:
            return [names.index(chosen)]
        if chosen is not None:
            groups = [{canonical(chosen)}]
        else:
            groups = [set(group.split()) - claimed for group in _USUAL_NAMES[role]]
            if role == "text" and self.likely_text:
                groups.insert(0, {canonical(self.likely_text)})
        for group in groups:
            if matches := [at for at, name in enumerate(names) if canonical(name) in group]:
                return matches
        return []
