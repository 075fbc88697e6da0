"""Finding the columns that hold the text, the label, the id and the split."""

import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.documents import Document, canonical
from textgraph_tui.corpus.origins import is_provenance_column
from textgraph_tui.corpus.readers.limits import MAX_ID_LENGTH
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import listing, quoted

ROLES = ("text", "label", "id", "split")
TITLE_NAMES = "title subject headline summary question"
_REPEATABLE = ("text", "label", "feature")  # for which a flag reads all the columns of its name

# Names in an earlier group win. Two from one group are ambiguous.
_USUAL_NAMES = {
    "text": (
        "text",
        "texts body content review sentence message comment document abstract description tweet"
        " review_text full_text comment_text utterance",
        TITLE_NAMES,
        "patterns utterances",
    ),
    "label": (
        "label",
        "labels class category target",
        "topic sentiment intent tag polarity",
        "cats choice choices classes categories topics intents tags",
    ),
    "id": ("id", "doc_id document_id"),
    "split": ("split", "partition subset"),
}

_ID_NAME = re.compile(r"(?:(.*)_)?(?:id|uid|uuid|guid|idx)")
_DOCUMENT_NOUNS = re.compile(
    "|article|case|comment|complaint|email|example|incident|issue|message|msg|paper|post|question"
    "|record|request|review|row|sample|sentence|text|ticket|tweet"
)
# These can be distinct in a small file, and still do not name a document.
_OTHER_NOUNS = re.compile(
    "account|agent|annotator|author|category|class|client|customer|label|parent|product|project"
    "|session|thread|topic|user"
)


def is_usual_name(name: str, roles: Iterable[str] = ROLES) -> bool:
    """Whether a column of this name is found without a flag, for one of these roles."""
    return any(canonical(name) in group.split() for role in roles for group in _USUAL_NAMES[role])


class MissingColumnError(InputError):
    """A needed column is not among the names, which may therefore not be the header."""


@dataclass(frozen=True)
class Schema:
    """A table's column names, and those that were read for each role."""

    names: list[str] = field(default_factory=list)
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def roles(self) -> dict[str, str]:
        """`columns`, with several names joined as in "title + body"."""
        return {role: " + ".join(names) for role, names in self.columns.items()}


@dataclass(frozen=True)
class ColumnFinder:
    """Matches one input's column names to roles: by flag, as in training, or by usual name."""

    source: str  # the input's name in messages
    settings: ReadSettings
    roles: tuple[str, ...] = ROLES
    required: tuple[str, ...] = ("text",)
    trained: ReadSettings | None = None  # how a model's training data was read
    may_lack: tuple[str, ...] = ()  # roles that need no column, even if a flag names one
    keeps_blank_rows: bool = False  # so that predictions line up with the input
    keeps_columns: bool = True  # those without a role
    shard: str = ""  # its path within a folder, if it is read apart from the other shards

    def __post_init__(self) -> None:
        for role in ("text", "feature"):
            if name := next(filter(is_provenance_column, self.chosen(role) or ()), None):
                raise InputError(
                    f"The column {quoted(name)} says where labels or splits came from, so a model "
                    f"that read it would score falsely. Drop --{role}-column {shlex.quote(name)}."
                )

    @property
    def encoding(self) -> str:
        return self.settings.encoding

    def chosen(self, role: str) -> tuple[str, ...] | None:
        """The names given by flag, or None. An empty tuple says that there is no such column."""
        given = self.settings.columns_for(role)
        if given is None and role == "feature" and self.trained:
            return self.trained.columns_for(role)
        return given

    def names_text(self, name: str) -> bool:
        """Whether a flag gives this column as the text, or did in training."""
        given = self.chosen("text") or (self.trained.text_column if self.trained else ())
        return canonical(name) in map(canonical, given)

    def find(self, names: Sequence[str]) -> dict[str, tuple[int, ...]]:
        """The positions of each role's columns, for the roles that have any."""
        found = {role: self.find_role(role, names) for role in (*self.roles, "feature")}
        return {role: positions for role, positions in found.items() if positions}

    def positions(self, names: Sequence[str]) -> dict[str, tuple[int, ...]]:
        """As `find`, but raises MissingColumnError if a needed column is absent."""
        found = self.find(names)
        if error := self.missing(found, names):
            raise error
        return found

    def missing(self, found: Collection[str], names: Sequence[str]) -> MissingColumnError | None:
        """The error for a table with no text, or without a column that a flag names."""
        present = set(map(canonical, names))
        for role in (*self.roles, "feature"):
            lacking = [name for name in self.chosen(role) or () if canonical(name) not in present]
            if role not in self.may_lack and (lacking or (role == "text" and role not in found)):
                return self.lacks(role, lacking[0] if lacking else role, names)
        return None

    def lacks(self, role: str, name: str, names: Iterable[str]) -> MissingColumnError:
        remedy = f"Choose one with --{role}-column."
        if role == "label" and not self.chosen(role) and not self.trained:
            remedy += " With no labels, start from `textgraph label`, or from `train --classes`."
        if role == "feature" and not self.settings.feature_column:
            remedy = "The model was trained with it. To do without, pass --feature-column ''."
        return MissingColumnError(
            f"{self.source} has no column {quoted(name)}. "
            f"It has: {listing(filter(None, names))}. {remedy}"
        )

    def ambiguous(self, role: str, names: Sequence[str]) -> InputError:
        remedy = f"Choose one with --{role}-column."
        if len(set(names)) == 1 and role in _REPEATABLE:
            remedy = f"To read them all, give --{role}-column {shlex.quote(names[0])}."
        elif len(set(names)) == 1:
            remedy = f"Rename all but one, or pass --{role}-column '' to read none."
        elif role == "text":
            remedy = "Choose one with --text-column, or repeat the flag to join them."
        return InputError(
            f"{self.source} has more than one column that could be the {role}: {listing(names)}. "
            + remedy
        )

    def find_role(self, role: str, names: Sequence[str]) -> tuple[int, ...]:
        """The positions of one role's columns, which may be none."""
        if (chosen := self.chosen(role)) is not None:
            return tuple(at for name in chosen for at in self._named(role, name, names))
        if role == "feature":
            return ()
        if self.trained and role in ("text", "label"):
            before = self.trained.columns_for(role) or ()
            each_found = [self._named(role, name, names) for name in before]
            if before and all(each_found):
                return tuple(chain.from_iterable(each_found))
        roles = (*self.roles, "feature")
        claimed = {canonical(name) for each in roles for name in self.chosen(each) or ()}
        for group in _USUAL_NAMES[role]:
            if found := self._among(role, set(group.split()) - claimed, names):
                return found
        return ()

    def _named(self, role: str, name: str, names: Sequence[str]) -> tuple[int, ...]:
        if names.count(name) == 1:
            return (names.index(name),)
        matches = [at for at, each in enumerate(names) if canonical(each) == canonical(name)]
        if role in _REPEATABLE and len({names[at] for at in matches}) == 1:
            return tuple(matches)
        return self._among(role, {canonical(name)}, names)

    def _among(self, role: str, wanted: set[str], names: Sequence[str]) -> tuple[int, ...]:
        matches = tuple(at for at, name in enumerate(names) if canonical(name) in wanted)
        if len(matches) > 1:
            raise self.ambiguous(role, [names[at] for at in matches])
        return matches


def find_id_column(
    first: Document, rest: Iterable[Document], excluded: Collection[str] = ()
) -> str | None:
    """Return the best other column that is named like an id and is distinct in every row.

    `rest` is read only as long as some column remains a candidate.
    """
    seen: dict[str, set[str]] = {name: set() for name in id_candidates(first.columns, excluded)}
    for document in chain([first], rest):
        for name, ids in list(seen.items()):
            cell = document.columns.get(name, "").strip()
            if cell in ids or not 0 < len(cell) <= MAX_ID_LENGTH:
                del seen[name]
            ids.add(cell)
        if not seen:
            break
    return next(iter(seen), None)


def with_id_from(document: Document, column: str) -> Document:
    """Return the document with that column's cell as its id. The column stays, for exports."""
    return document._replace(id=document.columns[column].strip())


def id_candidates(names: Iterable[str], excluded: Collection[str] = ()) -> list[str]:
    """The names that could be an id column's, the likeliest first."""
    nouns = {}
    for name in names:
        snake_case = canonical(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))
        match = _ID_NAME.fullmatch(snake_case)
        if match and canonical(name) not in map(canonical, excluded):
            nouns[name] = (match[1] or "").rpartition("_")[2]
    fitting = [name for name, noun in nouns.items() if not _OTHER_NOUNS.fullmatch(noun)]
    return sorted(fitting, key=lambda name: not _DOCUMENT_NOUNS.fullmatch(nouns[name]))
