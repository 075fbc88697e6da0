"""Errors that stop training on a corpus, and warnings about what will hurt it."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.hierarchy import Hierarchy
from textgraph_tui.corpus.copies import group_sizes
from textgraph_tui.corpus.documents import Document, Split, is_multi_label, label_counts, labels_of
from textgraph_tui.corpus.partition import Partition
from textgraph_tui.corpus.readers.limits import MAX_CLASSES
from textgraph_tui.corpus.scarcity import labels_are_scarce
from textgraph_tui.corpus.scoring_plan import NO_FOLD
from textgraph_tui.corpus.splits import leaked
from textgraph_tui.utils.display import counted, listing, quoted

_TINY_CLASS = 5


def training_labels(
    documents: Sequence[Document], splits: NDArray[np.int8], listed: Collection[str] = ()
) -> list[str]:
    """The classes that a model can learn: those of the training documents, and the `listed`."""
    training = np.flatnonzero(splits == Split.TRAIN).tolist()
    return sorted({*label_counts(documents[at] for at in training), *listed})


def why_untrainable(
    documents: Sequence[Document], splits: NDArray[np.int8], listed: Collection[str] = ()
) -> str | None:
    """Why no model can be trained on this corpus, if that is so."""
    if not listed and not any(each.label for each in documents):
        return (
            "No document has a label. Choose their column with --label-column, name the classes "
            "with --classes, or label some with `textgraph label`."
        )
    labels = training_labels(documents, splits, listed)
    if not listed and Split.TRAIN not in splits:
        return (
            "There are no training rows: every labelled document is for validation or test. "
            "Mark some as train, or pass --split-column '' to draw the splits."
        )
    if not labels:
        return "Every training row has an empty list of labels. Give some of them a label."
    if len(labels) > MAX_CLASSES:
        return (
            f"The training rows have {len(labels):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Choose another column with --label-column."
        )
    if len(labels) == 1:
        return (
            f"The training rows have only one class, {quoted(labels[0])}. "
            "Add documents of a second class, or choose another column with --label-column."
        )
    return None


def is_leak(splits: NDArray[np.int8]) -> bool:
    """Whether some of a text's copies are test documents, and others train or validate."""
    return Split.TEST in splits and bool(splits.min() < Split.TEST)


def corpus_warnings(
    documents: Sequence[Document], partition: Partition, listed: Collection[str] = ()
) -> Iterator[str]:
    """All the warnings about labels, splits and texts, which `check` and `train` share."""
    yield from _label_warnings(documents, partition.splits, listed)
    yield from _split_warnings(documents, partition)
    yield from partition.warnings
    if empty := [each.id for each in documents if not each.text.strip()]:
        yield f"{counted(len(empty), 'text is', 'texts are')} empty (id {listing(empty, 5)})."
    yield from _copy_warnings(documents, partition)


def _label_warnings(
    documents: Sequence[Document], splits: NDArray[np.int8], listed: Collection[str]
) -> Iterator[str]:
    counts = label_counts(documents)
    spellings = defaultdict(list)
    for label in counts:
        spellings["".join(label.casefold().split())].append(label)
    if alike := [" / ".join(map(quoted, group)) for group in spellings.values() if len(group) > 1]:
        yield (
            "Labels that differ only in case or spacing are separate classes: "
            f"{'; '.join(alike[:5])}{'; and more' if len(alike) > 5 else ''}."
        )
    if not is_multi_label(documents) and (separator := _likely_separator(counts)):
        yield (
            f"Some labels look like several, joined by {quoted(separator)}. "
            f"If they are, give --label-separator {shlex.quote(separator)}."
        )
    if tiny := sorted(label for label, count in counts.items() if count < _TINY_CLASS):
        yield f"Classes with fewer than {_TINY_CLASS} documents: {listing(tiny, 6)}."
    if unseen := sorted(counts.keys() - set(training_labels(documents, splits, listed))):
        yield f"Classes with no training document, which count as mistakes: {listing(unseen, 6)}."

    given = [each.split for each in documents if each.label is not None]
    if 0 < (missing := given.count(None)) < len(given):
        yield f"No split is given for {counted(missing, 'labelled document')}, which will train."
    if listed and (unlisted := sorted(counts.keys() - {*listed, *unseen})):
        yield f"Labels that --classes does not list are classes too: {listing(unlisted, 6)}."


def _split_warnings(documents: Sequence[Document], partition: Partition) -> Iterator[str]:
    splits = partition.splits
    if (splits == Split.UNLABELLED).all() or labels_are_scarce(documents):
        return
    # A model that cross-validates itself has a validation score all the same.
    if Split.VALIDATION not in splits:
        yield "There are no validation documents."
    if Split.TEST not in splits and (partition.folds == NO_FOLD).all():
        yield "There are no test documents, so there will be no test score."


def _likely_separator(labels: Collection[str]) -> str | None:
    """A separator that joins names which are also labels on their own."""
    for separator in "|,;#":
        parted = ([name.strip() for name in label.split(separator)] for label in labels)
        if any(len(names) > 1 and all(name in labels for name in names) for names in parted):
            return separator
    return None


def _copy_warnings(documents: Sequence[Document], partition: Partition) -> Iterator[str]:
    copies, originals = partition.copies.distinctive, partition.copies.exact
    if repeats := int((originals != np.arange(len(documents))).sum()):
        yield f"{counted(repeats, 'document repeats', 'documents repeat')} an earlier text."
    if near := int((copies != np.arange(len(copies))).sum()) - repeats:
        count = counted(near, "document is a near-copy", "documents are near-copies")
        yield f"{count} of an earlier text: the same but for a few words."
    grouped = np.flatnonzero(group_sizes(copies) > 1)
    labels = labels_of(map(documents.__getitem__, grouped.tolist()))
    given = set(zip(copies[grouped].tolist(), labels, strict=True))
    labels_by_text = Counter(first for first, label in given if label is not None)
    if conflicts := sum(count > 1 for count in labels_by_text.values()):
        yield f"{counted(conflicts, 'text has', 'texts have')} copies with different labels."

    splits = partition.splits
    by_any, by_exact = leaked(copies, splits), leaked(originals, splits)
    for split, earlier in (Split.VALIDATION, "training"), (Split.TEST, "training or validation"):
        total, same = (int(each[splits == split].sum()) for each in (by_any, by_exact))
        if not total:
            continue
        noun, kind = f"{split.title} document", "copy" if same else "near-copy"
        leak = f"{counted(same or total, f'{noun} has', f'{noun}s have')} a {kind} among the "
        leak += f"{earlier} documents"
        if 0 < same < total:
            leak += f", and {total - same:,} more a near-copy"
        if partition.groups is None:  # a paper's protocol scores them
            yield f"{leak}, which flatters the score."
        else:
            yield f"{leak}. The score leaves {'it' if total == 1 else 'them'} out."


def hierarchy_warning(labels: Sequence[str], separator: str | None) -> Iterator[str]:
    if separator and not Hierarchy.of(labels, separator):
        yield f"No label has steps that {quoted(separator)} separates, so --hierarchy is ignored."


def wordless_warning(documents: Sequence[Document], lengths: NDArray[np.int64]) -> Iterator[str]:
    """Warn of texts that are not empty, yet have no token in the vocabulary."""
    if ids := [
        documents[at].id
        for at in np.flatnonzero(lengths == 0).tolist()
        if documents[at].text.strip()
    ]:
        yield (
            f"{counted(len(ids), 'text has', 'texts have')} no word in the vocabulary "
            f"(id {listing(ids, 5)}). If that is many, try another --preset or --min-count."
        )
