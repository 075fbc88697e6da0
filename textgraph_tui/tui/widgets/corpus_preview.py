"""What `textgraph check` finds in a corpus."""

import asyncio

from rich.cells import cell_len
from textual import work
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import VOCABULARY_SETTINGS, GraphSettings
from textgraph_tui.corpus.known.manifests import known_corpora
from textgraph_tui.errors import describe
from textgraph_tui.pipeline.check import CorpusReport
from textgraph_tui.tui.faults import EXPECTED
from textgraph_tui.tui.jobs import Jobs
from textgraph_tui.tui.text import BAD, MUTED, WARNING, bar, fitted, lines, plain
from textgraph_tui.utils.display import counted, one_line

_CLASSES_SHOWN = 30
_SECONDS_AT_REST = 0.25  # so that passing over a file does not read it


class CorpusPreview(VerticalScroll):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__(classes="panel")
        self.border_title = "Summary"
        self.report: CorpusReport | None = None
        self._jobs = jobs
        self._body = Static()
        self._asked: list[str] | None = None
        self._heading: list[Content] = []
        self._footing: list[Content] = []

    def compose(self) -> ComposeResult:
        yield self._body

    def say(self, message: str) -> None:
        self.abandon()
        self.report = None
        self._body.update(plain(message, MUTED))

    def abandon(self) -> None:
        """End a check that is under way."""
        self.workers.cancel_node(self)
        self._asked = None

    def check(self, request: TrainRequest) -> None:
        vocabulary = {name: getattr(request.graph, name) for name in VOCABULARY_SETTINGS}
        flags = [*request.reading.arguments(), *GraphSettings(**vocabulary).arguments()]
        if (asked := ["check", "--json", *flags, "--", request.data]) == self._asked:
            return
        self.abandon()
        self._asked, self.report, self._heading, self._footing = asked, None, [], []
        if known := known_corpora().get(request.data.lower()):
            self._heading = [plain(known.description + "\n")]
            self._footing = [plain(f"\nCredit: {known.credit}\nTerms: {known.terms}", MUTED)]
            if not known.available:
                megabytes = sum(file.bytes for file in known.files.values()) / 1e6
                self._show(
                    f"{known.documents:,} documents in {known.classes} classes.",
                    f"Training will first download it ({megabytes:.0f} MB).",
                )
                self._asked = None
                return
        self._show(plain("Reading…", MUTED))
        self._read(asked)

    def on_resize(self) -> None:
        if self.report:
            self._show_report(self.report)

    @work
    async def _read(self, arguments: list[str]) -> None:
        await asyncio.sleep(_SECONDS_AT_REST)
        try:
            self.report = CorpusReport(**await self._jobs.start(arguments).result())
        except EXPECTED as error:
            hint = "\nOn the set-up screen, choose the columns, or find the flag in More settings."
            self._show(plain(f"✗ {describe(error)}", BAD), plain(hint, MUTED))
        else:
            self._show_report(self.report)

    def _show(self, *body: Content | str) -> None:
        self._body.update(lines([*self._heading, *body, *self._footing]))

    def _show_report(self, report: CorpusReport) -> None:
        facts = [plain(f"{title} ", "bold") + plain(fact) for title, fact in report.facts()]
        warnings = [plain(f"! {warning}", WARNING) for warning in report.warnings]
        if not report.labels:
            facts.insert(0, plain("No document has a label. Press L to start labelling.", "bold"))
        self._show(*facts, *warnings, "", *self._balance(report.labels))

    def _balance(self, labels: dict[str, int]) -> list[Content]:
        if not labels:
            return []
        shown = [(one_line(label), count) for label, count in labels.items()][:_CLASSES_SHOWN]
        largest, width = shown[0][1], self.scrollable_content_region.width
        name_width = min(width // 2, max(cell_len(label) for label, _ in shown))
        digits = len(f"{largest:,}")
        rows = [
            plain(f"{fitted(label, name_width)} {count:>{digits},} ")
            + plain(bar(count / largest, min(40, width - name_width - digits - 2)), "$text-primary")
            for label, count in shown
        ]
        if rest := len(labels) - len(shown):
            rows.append(plain(f"and {counted(rest, 'smaller class', 'smaller classes')}", MUTED))
        return rows
