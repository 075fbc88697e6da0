"""Class names as weak supervision: their wording, and whether they say anything of the texts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from textgraph_tui.classification.labels import is_catch_all
from textgraph_tui.utils.arrays import Floats, Indices

_CAMEL_CASE = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}']*")
# A lone letter of an alphabet is a code. A lone Chinese character is a word.
_CODE = regex.compile(r"[\p{Lu}\p{Ll}]?")
# One-sided, at 5%.
_SIGNIFICANT_Z = 1.64


@dataclass(frozen=True)
class NameCues:
    """What the classes' names say besides their vectors in the graph.

    Attributes:
        similarities: Documents by classes, the encoder's own cosines. The graph's vectors are
            centred on the pool, which hides how large a class is.
        catch_all: The class of the texts that fit no other.
    """

    similarities: Floats | None = None
    catch_all: int | None = None

    def of_classes(self, kept: Indices) -> "NameCues":
        """The cues of these classes, as numbered by their places here."""
        places = np.flatnonzero(kept == self.catch_all)
        similarities = None if self.similarities is None else self.similarities[:, kept]
        return NameCues(similarities, int(places[0]) if len(places) else None)


NO_CUES = NameCues()


def class_texts(classes: Sequence[str], descriptions: Mapping[str, str]) -> list[str]:
    """Each class's name as words, then its description: `card_arrival` is "card arrival".

    A name that is a number or a code, such as `3`, `B` or `LABEL_0`, adds nothing. A catch-all
    has no text at all, since it is not what its texts are about.
    """
    wordings = [" ".join(_WORD.findall(_CAMEL_CASE.sub(" ", name))).lower() for name in classes]
    uses = Counter(wordings)
    kept = ("" if uses[each] > 1 or _CODE.fullmatch(each) else each for each in wordings)
    return [
        "" if is_catch_all(name) else ": ".join(filter(None, [wording, descriptions.get(name)]))
        for name, wording in zip(classes, kept, strict=True)
    ]


def names_are_informative(names: Floats, vectors: Floats, labels: Indices) -> bool:
    """Whether labelled documents are nearer to their own class's name than chance would have it.

    This is a z-test of the own name's similarity against that of a name drawn at random.

    Args:
        names: A vector for each class's name, or a row of zeros.
        vectors: Those of the labelled documents.
        labels: Their classes.
    """
    is_named = np.asarray(names.any(axis=1))
    if is_named.sum() < 2 or not (tested := is_named[labels]).any():
        return False
    similarities = (vectors[tested] - vectors[tested].mean(axis=0)) @ names.T
    of_named = similarities[:, is_named]
    own = np.take_along_axis(similarities, labels[tested, None], axis=1)[:, 0]
    excess = np.sum(own - of_named.mean(axis=1))
    return bool(excess > _SIGNIFICANT_Z * np.sqrt(of_named.var(axis=1).sum()))
