"""The edits that a user makes to a corpus, and the steps in which they are undone.

A key names a document: its id in a run, and its text in a table, whose rows may move.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from textgraph_tui.classification.labels import shown
from textgraph_tui.utils.display import counted, listing, one_line, quoted

# As in `corpus.origins`. "random" speaks of the first key: any others were picked to go with it.
OriginName = Literal["random", "chosen", "group", "model"]
Keys = Annotated[list[str], Meta(min_length=1)]
Name = Annotated[str, Meta(min_length=1)]


class _Edit(Struct, frozen=True, tag_field="edit", forbid_unknown_fields=True):
    pass


class Relabel(_Edit, frozen=True, tag="label"):
    """Gives documents a label. None takes back a run's earlier marks."""

    keys: Keys
    label: Name | tuple[str, ...] | None
    origin: OriginName = "chosen"

    def __str__(self) -> str:
        return "unmarked" if self.label is None else f"→ {shown(self.label)}"


class Exclude(_Edit, frozen=True, tag="exclude"):
    """Leaves documents out: of a run's corrected corpus, or of the texts to label."""

    keys: Keys
    origin: OriginName = "chosen"

    def __str__(self) -> str:
        return "excluded"


class Rename(_Edit, frozen=True, tag="rename"):
    """Gives classes one name, in the edits so far too. A name that is in use merges them."""

    classes: tuple[str, ...]
    into: Name

    def __str__(self) -> str:
        return f"{listing(self.classes)} → {self.into}"

    def apply(self, name: str) -> str:
        return self.into if name in self.classes else name


class Ignore(_Edit, frozen=True, tag="ignore"):
    """A token, or a regular expression's matches, to remove from every text."""

    text: str
    is_pattern: bool = False

    def __str__(self) -> str:
        return f"ignore the {'pattern' if self.is_pattern else 'word'} {quoted(self.text)}"


Edit = Relabel | Exclude | Rename | Ignore


class Step(Struct, frozen=True, tag_field="record", tag="step", omit_defaults=True):
    """Edits that are made and undone together.

    Attributes:
        number: What an undo refers to, so that deleting a damaged line changes no other.
        file: The table that the edits were imported from, if any.
    """

    edits: Annotated[list[Edit], Meta(min_length=1)]
    number: int = 0
    file: str = ""

    def __str__(self) -> str:
        keyed = [each for each in self.edits if isinstance(each, Relabel | Exclude)]
        if self.file:
            count = sum(len(each.keys) for each in keyed if isinstance(each, Relabel))
            return f"{counted(count, 'answer')} from {one_line(self.file)}"
        done = listing(dict.fromkeys(map(str, self.edits)), 3) if keyed[1:] else str(self.edits[0])
        if not keyed:
            return done
        count = sum(len(each.keys) for each in keyed)
        subject = counted(count, "document") if count > 1 else one_line(keyed[0].keys[0], 40)
        return f"{subject} {done}"
