"""What was read from a corpus, and what will hurt training."""

from dataclasses import dataclass

import numpy as np

from textgraph_tui.config.settings import GraphSettings, ReadSettings
from textgraph_tui.corpus import checks
from textgraph_tui.corpus.documents import Split, is_multi_label, label_counts
from textgraph_tui.corpus.markup.visible import visible_documents
from textgraph_tui.corpus.partition import partition
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.corpus.source import Source
from textgraph_tui.corpus.text.vocabulary import RawTokens
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, Progress, silent
from textgraph_tui.utils.display import listing, quoted


@dataclass(frozen=True)
class CorpusReport:
    """A corpus's size, classes, splits and warnings, as `check --json` prints them."""

    documents: int
    labels: dict[str, int]  # documents by label, the most frequent first
    splits: dict[str, int]
    columns: list[str]
    roles: dict[str, str]  # the column read for the text, the label, the id and the split
    preset: str
    words: int
    tokens: int
    lengths: dict[str, int]  # in tokens: minimum, median and maximum
    multi_label: bool
    trainable: bool
    warnings: list[str]

    def facts(self) -> list[tuple[str, str]]:
        """The report in a few lines for people, without the labels and the warnings."""
        splits = ", ".join(f"{count:,} {split}" for split, count in self.splits.items() if count)
        kind = ", multi-label" if self.multi_label else ""
        facts = [
            ("Documents", f"{self.documents:,}: {splits}"),
            ("Classes", f"{len(self.labels):,}{kind}"),
            ("Words", f"{self.words:,} in {self.tokens:,} tokens (preset {self.preset})"),
            ("Length", "{min:,} to {max:,} tokens, median {median:,}".format(**self.lengths)),
        ]
        if self.columns:
            read = ", ".join(f"{role} from {quoted(name)}" for role, name in self.roles.items())
            used = {name for each in self.roles.values() for name in [each, *each.split(" + ")]}
            unused = [name for name in self.columns if name and name not in used]
            if unused:
                read += f"; unused: {listing(unused)}"
            facts.insert(0, ("Columns", read))
        return facts


def check(
    data: str | Rows, reading: ReadSettings, graph: GraphSettings, report: Listener = silent
) -> CorpusReport:
    """Read a corpus as `train` would with seed 0, and report on it without training."""
    notices: list[str] = []
    source = Source(
        data,
        reading,
        lambda event: notices.append(event.text) if isinstance(event, Notice) else report(event),
    )
    report(Progress(f"Reading {source.name}"))
    documents = source.read()
    graph = graph.resolved(source.preset)
    documents = visible_documents(documents, source.markup(documents, graph))
    raw = RawTokens((document.text for document in documents), graph.recipe)
    parts = partition(source, documents, seed=0, raw=raw)
    faults = list(filter(None, [checks.why_untrainable(documents, parts.splits)]))
    warnings = list(checks.corpus_warnings(documents, parts))

    words, lengths = 0, np.zeros(1, np.int64)
    try:
        vocabulary = raw.vocabulary(graph)
    except InputError as error:
        faults.append(str(error))
    else:
        words, lengths = len(vocabulary), raw.encode(vocabulary).tokens.lengths
        warnings += checks.wordless_warning(documents, lengths)

    quantiles = np.quantile(lengths, [0, 0.5, 1], method="lower").tolist()
    return CorpusReport(
        documents=len(documents),
        labels=dict(label_counts(documents).most_common()),
        splits={split.title: int((parts.splits == split).sum()) for split in Split},
        columns=source.header.names,
        roles=source.header.roles,
        preset=str(graph.preset),
        words=words,
        tokens=int(lengths.sum()),
        lengths=dict(zip(("min", "median", "max"), quantiles, strict=True)),
        multi_label=is_multi_label(documents),
        trainable=not faults,
        warnings=faults + notices + warnings,
    )
