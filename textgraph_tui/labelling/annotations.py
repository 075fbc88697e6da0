"""A corpus together with the answers given for it. The corpus's own file is never written."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from textgraph_tui.classification.labels import (
    NONE_OF_THESE,
    Label,
    catch_all_among,
    is_none_of_these,
    label_set,
    names_in,
    normalized,
    shown,
)
from textgraph_tui.config.labelling import LabellingRequest
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import IN_MEMORY, STANDARD_INPUT, ReadSettings
from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.origins import LabelOrigin, Origin, with_origin
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.corpus.source import Source
from textgraph_tui.corpus.text_pipeline import columns_read, with_text_origin
from textgraph_tui.corpus.writers import cell_separator, check_suffix, write_documents
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, silent
from textgraph_tui.labelling.answers import (
    AnswerLog,
    Fingerprint,
    default_log_path,
    hunt_of,
    label_of,
    lasting_settings,
    resumed,
)
from textgraph_tui.labelling.importing import new_answers
from textgraph_tui.labelling.learner import pool_links
from textgraph_tui.labelling.moved_tables import adopt_log, fingerprint, log_with_answers_for
from textgraph_tui.labelling.pool import NONE, Pool, PoolLabels, as_set
from textgraph_tui.pipeline.supervision import listed_classes
from textgraph_tui.runs.edits import Edit, Exclude, OriginName, Relabel, Rename, Step
from textgraph_tui.runs.outputs import check_output, input_files, remember_table
from textgraph_tui.utils.display import counted, listing, quoted
from textgraph_tui.utils.files import check_writable
from textgraph_tui.utils.permissions import note_input


@dataclass(frozen=True)
class ExportedLabels:
    file: str
    documents: int
    labelled: int
    answered: int  # how many of the labels come from answers
    label_separator: str | None = None  # with which the file must be read, if it needs one

    def __str__(self) -> str:
        flags = ReadSettings(label_separator=self.label_separator).arguments()
        return (
            f"Wrote {counted(self.documents, 'document')} to {self.file}: "
            f"{self.labelled:,} labelled, {self.answered:,} of them by your answers."
            + (f" Read it with {shlex.join(flags)}." if flags else "")
        )


def can_have_answers(data: str) -> bool:
    """Whether DATA can be found again, so that it has a default log."""
    return data not in (IN_MEMORY, STANDARD_INPUT)


class Annotations:
    """Labels for a corpus. Each change is on disk before its method returns.

    Args:
        request: The corpus, how to read it, and any encoder, classes and links. What it leaves
            out is taken from the earlier answers.
        answers: The log of answers. Default: one for this corpus, in textgraph's home folder.
        report: Receives warnings.
        rows: The documents, if they are in memory.

    Attributes:
        listed: The classes of --classes, with their descriptions.
        labels: The present labels, as a snapshot that each change replaces.
        warnings: About answers and remembered files that could not be found.
    """

    def __init__(
        self,
        request: LabellingRequest,
        answers: Path | None = None,
        report: Listener = silent,
        rows: Rows | None = None,
    ) -> None:
        if answers is None and not can_have_answers(request.data):
            raise InputError("Answers need a file to belong to. Give one as DATA, or --answers.")
        self._has_default_log = answers is None
        path, moved_from = answers or default_log_path(request.data), None
        if self._has_default_log and not path.exists():
            moved_from = adopt_log(request, path)
        note_input(path)
        self.log = AnswerLog(path)
        request, lost = resumed(request, self.log)
        data = request.data if rows is None else rows
        source = Source(data, request.reading, report, classes=request.supervision.classes)
        self.pool = Pool.of(source, request.seed)
        self.name, self._has_ids = source.name, "id" in source.header.roles
        self.request = replace(request, data=source.data, reading=source.settings)
        self.listed = listed_classes(self.request.for_training(), self.pool.documents)
        self._text_columns = columns_read(source.header, self.pool.documents).get("text", ())
        self.labels = self._present_labels()
        if moved_from:
            self.log.remember([], self._fingerprint)
        self.warnings = [*lost, *self._warnings(moved_from)]
        for warning in self.warnings:
            report(Notice(warning))

    def check_editable(self) -> None:
        """Raise an InputError, before any work is done, if answers could not be taken."""
        check_writable(self.log.path)
        pool_links(self.pool, self.request)

    def label(self, ids: str | Iterable[str], label: str | Iterable[str]) -> None:
        """Give a label to one or more documents and their copies, as one step to undo.

        Args:
            ids: The documents.
            label: A class or, in a multi-label corpus, any number. No class means "none of these".
        """
        self._answer(ids, self._as_label(label))

    def skip(self, ids: str | Iterable[str]) -> None:
        """Leave documents unlabelled, and ask for them again only after all the others."""
        self._answer(ids, None)

    def reject(self, ids: str | Iterable[str], hunt: str) -> None:
        """Rule documents out of the hunt for a class or a search, and leave them unlabelled."""
        if documents := self._unlabelled_documents(ids):
            self._add(Exclude([each.plain_text for each in documents], hunt=_class_name(hunt)))

    def import_labels(self, path: Path, report: Listener = silent) -> int:
        """Take the labels of a table as answers, such as one that `suggest -o` wrote.

        A row is found by its text, and never by its number. Rows with no label, or with the one
        that they have already, are passed over. If any row is refused, none is taken.

        Returns:
            How many answers were added. Together they are one step to undo.
        """
        answers = new_answers(path, self.pool, self.labels, self._has_ids, self._separator, report)
        labelled = [text for each in answers if isinstance(each, Relabel) for text in each.keys]
        for text in labelled:
            self._unlabelled(self.pool.document(self.pool.node_of(text)).id)
        if answers:
            self._add(*answers, file=cell_text(path.name))
        return len(labelled)

    def rename(self, old: str, new: str) -> None:
        """Rename a class in all the answers so far. A name that is in use merges the two."""
        answered = sorted(
            {name for each in self.log.answers() for name in names_in(label_of(each))}
        )
        if old not in answered:
            choices = f" Choose from: {listing(answered)}." if answered else ""
            raise InputError(f"No answer has the label {quoted(old)}.{choices}")
        self._add(Rename((old,), _class_name(new)))

    def undo(self) -> Step | None:
        """Take back the last step, and return it; None if there was none."""
        step = self.log.undo()
        self.labels = self._present_labels()
        return step

    def documents(self) -> list[Document]:
        """Every document, with an answer's label and `label_origin` where the corpus has none."""
        labels, as_spelled, documents = self.labels, self._answers_by_spelling(), []
        for each, node in zip(self.pool.documents, self.pool.nodes.tolist(), strict=True):
            label = labels.label(node) if node != NONE and labels.is_answer[node] else None
            own = None if each.split is Split.TEST else as_spelled.get(each.plain_text)
            if own is not None and labels.is_multi_label:
                own = as_set(own)
            if own not in (None, label):
                each = with_origin(each._replace(label=own), LabelOrigin(Origin.CHOSEN))
            elif label is not None:
                each = with_origin(each._replace(label=label), self.pool.origin(labels, node))
            documents.append(each)
        return documents

    def other_cells(self, document: Document) -> dict[str, str]:
        """The document's cells that are not empty, and repeat neither its text nor its id."""
        return {
            name: cell
            for name, cell in document.columns.items()
            if cell.strip() and cell != document.id and name not in self._text_columns
        }

    def stored_labels(self) -> Iterator[Document]:
        """The texts under each label that the corpus or the log keeps for them."""
        yield from self.documents()
        for step in self.log.steps:
            for edit in step.edits:
                if isinstance(edit, Relabel):
                    yield from (Document("", text, edit.label) for text in edit.keys)

    def export(self, path: Path, *, force: bool = False) -> ExportedLabels:
        """Write `documents()` with their other columns, to a .csv or .jsonl file.

        Args:
            path: The file to write.
            force: Replace even what cannot be made again, as `--force` does.
        """
        check_suffix(path)
        documents = self.documents()
        labelled = sum(each.label is not None for each in documents)
        pairs = zip(documents, self.pool.documents, strict=True)
        answered = sum(after is not before for after, before in pairs)
        check_output(
            path,
            input_files(self.request.for_training()),
            force=force,
            stored_labels=self.stored_labels,
            trusts_earlier=answered > 0,  # else the answers of an earlier export may be lost
        )
        named = with_text_origin(documents, self._text_columns)
        separator = write_documents(path, named, self.request.reading.label_separator)
        remember_table(path)
        return ExportedLabels(str(path), len(documents), labelled, answered, separator)

    def export_name(self, suffix: str) -> str:
        return f"{self.name.partition('.')[0].removesuffix('-labelled')}-labelled{suffix}"

    def training_request(self, base: TrainRequest | None = None) -> TrainRequest:
        """A `request_for_export` of the labelled table, which this writes beside the log."""
        if len(self.labels.distinct) < 2 and len(self.labels.classes) < 2:
            raise InputError(
                "A classifier needs two classes or more. Label some texts of another, "
                f"or as {quoted(NONE_OF_THESE)}."
            )
        path = self.log.path.absolute().with_suffix(".export") / self.export_name(".jsonl")
        write_documents(path, self.documents())
        return self.request_for_export(str(path), base)

    def request_for_export(self, path: str, base: TrainRequest | None = None) -> TrainRequest:
        """The request to train on an exported table, with the same encoder, classes and links.

        `base` gives the model and the other settings of training.
        """
        reading = self.request.reading.for_export(self.labels.is_multi_label)
        if self.labels.is_multi_label and path.lower().endswith(".csv"):
            reading = replace(reading, label_separator=self._separator)
        return replace(self.request, data=path, reading=reading).for_training(base)

    def remember_settings(self) -> None:
        """Note the flags and the table in the log, so that DATA alone resumes."""
        self.log.remember(lasting_settings(self.request), self._fingerprint)

    def node_of(self, identifier: str) -> int:
        """A document's node in the pool. Raises an InputError that says why, if it has none."""
        if (position := self._positions.get(identifier)) is None:
            raise InputError(
                f"{self.name} has no document {quoted(identifier)}. "
                f"Its ids look like {quoted(self.pool.documents[0].id)}."
            )
        if (node := int(self.pool.nodes[position])) == NONE:
            raise InputError(
                f"Document {quoted(identifier)} is empty or in the test split. Choose another."
            )
        return node

    @property
    def _separator(self) -> str:
        return cell_separator(self.request.reading.label_separator)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {each.id: position for position, each in enumerate(self.pool.documents)}

    @cached_property
    def _fingerprint(self) -> Fingerprint | None:
        return fingerprint(self.request.data, self.pool) if self._has_default_log else None

    def _answers_by_spelling(self) -> dict[str, Label | None]:
        """A person's last answer for each exact text that has no person's label in the corpus.

        "good :)" and "good :(" are copies, but each keeps an answer that was given to it.
        """
        names: dict[str, Label | None] = {
            each.plain_text: None
            for each in self.pool.documents
            if each.label is not None and LabelOrigin.of(each).kind is not Origin.MODEL
        }
        for answer in self.log.answers():
            if answer.origin != "model" and not hunt_of(answer):
                for text in answer.keys:
                    names.setdefault(text, label_of(answer))
        return names

    def _unlabelled(self, identifier: str) -> Document:
        if (given := self.pool.given_label(self.node_of(identifier))) is not None:
            raise InputError(
                f"{self.name} already gives the text of {quoted(identifier)} the label "
                f"{quoted(shown(given))}. Correct it there, or in a run with `textgraph mark`."
            )
        return self.pool.documents[self._positions[identifier]]

    def _unlabelled_documents(self, ids: str | Iterable[str]) -> list[Document]:
        return list(map(self._unlabelled, [ids] if isinstance(ids, str) else map(str, ids)))

    def _as_label(self, given: str | Iterable[str]) -> Label:
        typed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        if separator := self.request.reading.label_separator:
            typed = [name for each in typed for name in str(each).split(separator)]
        names = label_set(map(_class_name, typed))
        if self.labels.is_multi_label:
            return as_set(names)
        if len(names) > 1:
            raise InputError(
                f"{self.name} takes one label a document. For several, give --multi-label."
            )
        if not names:
            return catch_all_among(self.labels.classes) or NONE_OF_THESE
        return self.labels.spelling(names[0]) if is_none_of_these(names[0]) else names[0]

    def _answer(self, ids: str | Iterable[str], label: Label | None) -> None:
        if not (documents := self._unlabelled_documents(ids)):
            return
        origin: OriginName = "group" if len(documents) > 1 else "chosen"
        if self.node_of(documents[0].id) in self.labels.undrawn[:1]:
            origin = "random"
        texts = [each.plain_text for each in documents]
        self._add(Exclude(texts, origin) if label is None else Relabel(texts, label, origin))

    def _add(self, *edits: Edit, file: str = "") -> None:
        self.remember_settings()
        self.log.add(*edits, file=file)
        self.labels = self._present_labels()

    def _warnings(self, moved_from: str | None) -> Iterator[str]:
        if moved_from:
            yield f"{moved_from} is gone, and {self.name} has its texts, so it takes its answers."
        if self.labels.unmatched:
            lost = counted(self.labels.unmatched, "answered text is", "answered texts are")
            yield f"{lost} no longer in {self.name}. The answers stay in {self.log.path}."
        is_new = self._has_default_log and not self.log.steps
        if is_new and (other := log_with_answers_for(self.pool, self.log.path)):
            yield f"Texts of {self.name} were answered before. To go on: --answers {other}"

    def _present_labels(self) -> PoolLabels:
        return self.pool.labels(self.log.answers(), self.listed)


def _class_name(typed: str) -> str:
    if not (name := normalized(str(typed).strip())):
        raise InputError("A label cannot be empty. Give the name of a class.")
    return name
