"""One class."""

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from textgraph_tui.analysis.class_profile import ClassProfile, ConfusedClass, TopWord
from textgraph_tui.analysis.query import Query
from textgraph_tui.runs.edits import Ignore
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.navigation import ListDocuments, ShowWord
from textgraph_tui.tui.screens.run_page import RunPage
from textgraph_tui.tui.subject import Subject
from textgraph_tui.tui.text import plain
from textgraph_tui.tui.widgets.class_panes import errors_of_pair
from textgraph_tui.tui.widgets.document_table import DocumentTable
from textgraph_tui.tui.widgets.table import Bar, Column, Table
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import percent


class ClassPage(RunPage):
    """One class. Its rivals are the classes that its false negatives (FN) went to and its false
    positives (FP) came from. A word's coverage is the share of the class's training documents that
    contain it, and its precision the share of its documents that are of the class. Typical texts
    are the nearest to the class's TF-IDF centroid.
    """

    AUTO_FOCUS = "#rivals"
    BINDINGS = [
        bind("Wrong", "list('wrong')", "List the class's mistakes"),
        bind("All", "list(None)", "List all of the class's documents"),
    ]

    def __init__(self, workspace: Workspace, profile: ClassProfile) -> None:
        super().__init__(workspace, f"Class {profile.label}")
        self._profile = profile
        self.rivals: Table[ConfusedClass] = Table(
            [
                Column("Class", lambda rival: rival.label, "label"),
                Column("FN", lambda rival: f"{rival.false_negatives:,}", "number"),
                Column("FP", lambda rival: f"{rival.false_positives:,}", "number"),
            ],
            id="rivals",
            title="Rivals",
        )
        self.words: Table[TopWord] = Table(
            [
                Column("Word", lambda each: each.word),
                Column("Coverage", lambda each: percent(each.coverage, 0), "number"),
                Column("Precision", lambda each: percent(each.precision, 0), "number"),
                Column("", lambda each: Bar(each.precision), "bar", needs=50),
            ],
            id="top-words",
            title="Top words",
        )
        self.typical = DocumentTable(workspace, [], title="Typical texts")

    def body(self) -> ComposeResult:
        profile, facts = self._profile, []
        if score := profile.score:
            facts += [
                f"F1 {percent(score.f1)}",
                f"precision {percent(score.precision)}",
                f"recall {percent(score.recall)}",
                f"{score.documents:,} {profile.split}",
            ]
        yield Static(
            plain(" · ".join([*facts, f"{profile.training_documents:,} train"])), id="headline"
        )
        yield Horizontal(self.rivals, self.words, id="profile")
        yield self.typical

    def on_mount(self) -> None:
        profile = self._profile
        self.rivals.show(profile.rivals, "No error involves another class.")
        self.words.show(profile.words, "No word sets it apart.")
        self.typical.show(self.workspace.positions(profile.typical), "It has no training document.")

    def own_subject(self) -> Subject:
        rival, word = self.rivals.current, self.words.current
        return Subject(
            classes=[self._profile.label, *([rival.label] if rival else [])],
            ignore=Ignore(word.word) if word and self.words.has_focus else None,
        )

    def action_list(self, outcome: str | None) -> None:
        label, split = self._profile.label, self._profile.split if outcome else None
        query = Query(split=split, label=label, outcome=outcome)
        self.post_message(ListDocuments(self.workspace, query))

    @on(Table.Selected, "#rivals")
    def _list_errors(self, event: Table.Selected) -> None:
        profile = self._profile
        self.post_message(
            errors_of_pair(self.workspace, profile.split, profile.label, event.item.label)
        )

    @on(Table.Selected, "#top-words")
    def _open_word(self, event: Table.Selected) -> None:
        self.post_message(ShowWord(self.workspace, event.item.word))
