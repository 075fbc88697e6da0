"""The topics of a corpus, as a start to labelling it."""

from collections import Counter
from functools import partial

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding

from textgraph_tui.classification.labels import names_in
from textgraph_tui.corpus.documents import Document
from textgraph_tui.events import Event, Progress
from textgraph_tui.labelling.session import GROUP_SIZE, LabellingSession
from textgraph_tui.labelling.topics import NON_ANSWERS, Topic, find_topics
from textgraph_tui.tui.background import in_thread
from textgraph_tui.tui.faults import tell, telling_faults
from textgraph_tui.tui.keys import bind
from textgraph_tui.tui.screens.base import Page
from textgraph_tui.tui.widgets.dialogs import LabelPicker
from textgraph_tui.tui.widgets.label_dialogs import GroupDialog
from textgraph_tui.tui.widgets.table import Column, Table, Toned
from textgraph_tui.utils.display import counted

_STEP = 1.5  # by which the number of topics grows or shrinks


class _TopicTable(Table[Topic]):
    BINDINGS = [Binding("enter", "select", "Name it", tooltip="Label the topic's typical texts")]


class TopicsScreen(Page):
    """Groups of similar texts, largest first. Name one to label its most typical texts, which you
    check first. Several topics may take the same class.
    """

    BINDINGS = [
        bind("Zoom in", "resize(1)", "Find more, finer topics"),
        bind("Zoom out", "resize(-1)", "Find fewer, broader topics"),
    ]
    DEFAULT_CSS = f"TopicsScreen #typical {{ height: {GROUP_SIZE + 3}; max-height: 45%; }}"

    def __init__(self, session: LabellingSession) -> None:
        super().__init__(session.name, "Topics")
        self._session = session
        self._labels: dict[str, str] = {}  # each topic's commonest label, as it is shown
        self._topics = _TopicTable(
            [
                Column("Topic", lambda topic: topic.topic, "number"),
                Column("Texts", lambda topic: f"{topic.size:,}", "number"),
                Column("Labelled", lambda topic: Toned(self._labels[topic.topic], "good")),
                Column("Distinctive words", lambda topic: topic.name, "rest"),
            ],
            title="Topics",
        )
        self._typical: Table[Document] = Table(
            [Column("Text", lambda each: each.plain_text, "rest")],
            id="typical",
            title="Typical texts",
            cursor="none",
        )

    def body(self) -> ComposeResult:
        yield self._topics
        yield self._typical

    def on_mount(self) -> None:
        self._find(None)

    def action_resize(self, direction: int) -> None:
        if now := sum(each.topic != NON_ANSWERS for each in self._topics.items):
            count = round(now * _STEP**direction)
            self._find(max(1, now + direction if count == now else count))

    @work(exclusive=True)
    async def _find(self, count: int | None) -> None:
        self._topics.show([], "Finding topics…")
        self._typical.show([])
        with telling_faults(self):
            topics = await in_thread(
                partial(find_topics, self._session.learner(), count), self._show_progress
            )
            self._topics.border_title = counted(len(topics), "topic")
            self._show(topics, cursor=0)

    def _show_progress(self, event: Event) -> None:
        if isinstance(event, Progress):
            self._topics.show([], f"{event.task}…")

    def _show(self, topics: list[Topic], cursor: int) -> None:
        labels = {each.id: names_in(each.label) for each in self._session.documents()}
        for topic in topics:
            counts = Counter(name for each in topic.ids for name in labels[each]).most_common(1)
            self._labels[topic.topic] = "".join(f"{label} ({count})" for label, count in counts)
        self._topics.show(topics, cursor=cursor)

    @on(Table.Highlighted)
    def _show_typical(self, event: Table.Highlighted) -> None:
        if event.table is self._topics:
            self._typical.show(self._session.unanswered(event.item.ids), "All have an answer.")

    @on(Table.Selected)
    @work(group="naming", exclusive=True)
    async def _name_topic(self) -> None:
        if not (topic := self._topics.current):
            return
        if not (documents := self._session.unanswered(topic.ids)):
            tell(self, "Every text of this topic has an answer.")
            return
        picker = LabelPicker(
            " ".join(topic.words[:5]) or topic.name, self._session.probabilities(documents[0].id)
        )
        if not (label := await self.app.push_screen_wait(picker)):
            return
        group = GroupDialog(label, documents, self._session.agreeing(documents, label))
        if ids := await self.app.push_screen_wait(group):
            with telling_faults(self):
                self._session.label(ids, label)
                self._show(list(self._topics.items), self._topics.cursor + 1)
