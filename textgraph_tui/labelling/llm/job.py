"""Choosing the texts to ask a language model about, and asking within a budget of calls."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from time import sleep

import numpy as np

from textgraph_tui.config.labelling import LabellingRequest
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.errors import InputError, TextgraphError
from textgraph_tui.events import Listener, Notice, Progress
from textgraph_tui.labelling.annotations import Annotations
from textgraph_tui.labelling.learner import ActiveLearner
from textgraph_tui.labelling.llm.calls import CallLog, Outcome
from textgraph_tui.labelling.llm.endpoint import (
    KEY_VARIABLE,
    ChatEndpoint,
    Reply,
    UnusableEndpointError,
)
from textgraph_tui.labelling.llm.prompt import Prompt
from textgraph_tui.labelling.pool import NONE
from textgraph_tui.utils.display import counted, duration, quoted

# A server that is down or misconfigured would otherwise use up the budget.
_MOST_FAILURES_IN_A_ROW = 5
_MOST_DISCARDED_FIRST = 10
# For one text. Without Retry-After the waits double from a second, and so outlast a minute.
_MOST_REPEATS_IN_A_ROW = 7
_LONGEST_WAIT = 600.0  # seconds
_RESUME = "The answers so far are saved, and the same command resumes."


@dataclass
class LlmAnswers:
    """What one `llm-label` did.

    Attributes:
        answers: The log that has the labels.
        earlier: Texts that the model had been asked about before.
        calls: Texts that it was asked about now: the sum of the next four.
        labelled: Answers that were a listed class.
        discarded: Answers that were not.
        refused: Texts that the model or its filter would not take.
        failed: Calls that timed out or broke. They may have been paid for, so none is repeated.
        turned_away: Further requests for which the server did no work, as at a rate limit.
    """

    answers: str
    earlier: int
    calls: int = 0
    labelled: int = 0
    discarded: int = 0
    refused: int = 0
    failed: int = 0
    turned_away: int = 0

    def __str__(self) -> str:
        others = {
            "discarded as no listed class": self.discarded,
            "refused": self.refused,
            "failed": self.failed,
        }
        summary = f"Made {counted(self.calls, 'call')}: {self.labelled:,} labelled"
        summary += "".join(f", {count:,} {what}" for what, count in others.items() if count)
        if self.turned_away:
            summary += f". The server turned {self.turned_away:,} more away"
        return f"{summary}."


def label_with_llm(
    request: LabellingRequest,
    url: str,
    llm: str,
    count: int,
    timeout: float,
    answers: Path | None,
    announce: Callable[[str], None],
    report: Listener,
    rows: Rows | None = None,
) -> LlmAnswers:
    """Ask a model about the most useful texts, and log its answers with the origin `model`.

    Args:
        request: The corpus, its classes, and how to build its document graph.
        url, llm, timeout: As for `ChatEndpoint`.
        count: How many texts, with those that this model was asked the same question about.
        answers: The corpus's log of answers, if it is not the default one.
        announce: Is told how many calls will be made, before the first.
        report: Receives progress and warnings.
        rows: The documents, if they are in memory.
    """
    if count < 1:
        raise InputError(f"There cannot be {count} calls. Give 1 or more.")
    with closing(ChatEndpoint(url, llm, timeout)) as endpoint:
        table = Annotations(request, answers, report, rows)
        table.check_editable()
        if table.labels.is_multi_label:
            raise InputError(
                f"{table.name} takes several labels a document, and a language model is asked for "
                "one. Label it with `textgraph label`."
            )
        if len(table.listed) < 2:
            raise InputError("A model needs two classes or more to choose from. Give --classes.")
        job = _Job(table, endpoint, count, report)
        announce(job.plan())
        return job.run()


class _Job:
    def __init__(
        self, table: Annotations, endpoint: ChatEndpoint, limit: int, report: Listener
    ) -> None:
        self._table, self._endpoint, self._limit, self._report = table, endpoint, limit, report
        self._prompt = Prompt(table.listed)
        self._log = CallLog(table.log.path, endpoint.llm, self._prompt.instructions)
        self._done = LlmAnswers(str(table.log.path), len(self._log.calls))

        nodes = {text: table.pool.node_of(text) for text in self._log.calls}
        seen = table.labels.seen()
        # The labels that were paid for and then undone, and the texts that brought none.
        unlabelled = {text: node for text, node in nodes.items() if node != NONE and not seen[node]}
        self._undone = {text: name for text in unlabelled if (name := self._log.calls[text].label)}
        self._asked = sorted(set(unlabelled.values()))
        left = int(np.count_nonzero(~seen)) - len(self._asked)
        self._calls = max(0, min(limit - self._done.earlier, left))
        self._spare = max(self._calls, _MOST_REPEATS_IN_A_ROW)

    def plan(self) -> str:
        """How many calls `run` makes, and where to."""
        llm, earlier = self._endpoint.llm, self._done.earlier
        if self._calls:
            plan = (
                f"{counted(self._calls, 'call')} to {llm} at {self._endpoint.address}, one a text. "
                f"If the server turns any away unanswered, at most {self._spare:,} more."
            )
        elif earlier >= self._limit:
            plan = "No call. To ask about more texts, raise -n."
        else:
            plan = "No call, since no text is left to ask about."
        if earlier:
            plan += f" {llm} was asked about {counted(earlier, 'text')} before."
        if self._undone:
            plan += f" Its {counted(len(self._undone), 'undone answer')} will be restored."
        return plan

    def run(self) -> LlmAnswers:
        if self._undone:
            self._log.restore(self._undone)
        if not self._calls:
            return self._done
        if self._endpoint.exposes_key:
            self._report(Notice(f"--url is not https, so {KEY_VARIABLE} is sent unencrypted."))
        nodes, failures = self._choose(), 0
        self._table.remember_settings()
        for node in nodes:
            self._report(Progress(f"Asking {self._endpoint.llm}", self._done.calls / len(nodes)))
            if (reply := self._ask(node)) is None:
                continue
            self._record(node, reply)
            failures = failures + 1 if reply.kind == "failed" else 0
            if failures == min(_MOST_FAILURES_IN_A_ROW, len(nodes)):
                raise self._stop(f"{counted(failures, 'call')} in a row failed: {reply.text}.")
            if self._done.calls == self._done.discarded == _MOST_DISCARDED_FIRST:
                raise self._stop(
                    "No answer is a listed class. Use a larger model, or a server that keeps to "
                    "a JSON schema."
                )
        return self._done

    def _choose(self) -> list[int]:
        """The texts that best cover the pool, away from those that have a label."""
        table = self._table
        learner = ActiveLearner(table.pool, table.request, self._report)
        self._report(Progress("Choosing the texts"))
        no_classes = np.zeros((len(table.pool), 0), np.float32)
        return learner.select(table.labels, no_classes, self._calls, self._asked)

    def _ask(self, node: int) -> Reply | None:
        """Call until the server takes the text. None if another process has asked meanwhile."""
        pool, repeats = self._table.pool, 0
        text, messages = pool.original(node).plain_text, self._prompt.messages(pool.texts[node])
        while self._log.claim(text, self._limit):
            try:
                reply = self._endpoint.call(messages, self._prompt.options)
            except UnusableEndpointError as error:
                self._log.settle(text, "unsent")
                raise self._stop(str(error), type(error)) from None
            if isinstance(reply, Reply):
                return reply
            self._log.settle(text, "unsent")
            self._done.turned_away += 1
            wait = 2.0**repeats if reply.wait is None else reply.wait
            if wait > _LONGEST_WAIT:
                when = duration(min(wait, 1e6))
                raise self._stop(f"The server takes no call for {when} ({reply.reason}).")
            if repeats == _MOST_REPEATS_IN_A_ROW or self._done.turned_away > self._spare:
                raise self._stop(f"The server turns too many calls away ({reply.reason}).")
            self._report(Progress(f"Waiting {duration(wait)}, as the server is busy"))
            sleep(wait)
            repeats += 1
        return None

    def _record(self, node: int, reply: Reply) -> None:
        """Log and count a reply, and warn of the first of each kind that brings no label."""
        document, label = self._table.pool.original(node), None
        if reply.kind == "answered":
            label = self._prompt.class_in(reply.text)
            outcome: Outcome = "labelled" if label else "discarded"
        else:
            outcome = reply.kind
        self._log.settle(document.plain_text, outcome, label)
        self._done.calls += 1
        setattr(self._done, outcome, count := getattr(self._done, outcome) + 1)
        if not label and count == 1:
            said = self._endpoint.without_key(reply.text) or "an empty answer"
            self._report(Notice(f"Document {quoted(document.id)}, {outcome}: {said}"))

    def _stop(self, cause: str, kind: type[TextgraphError] = TextgraphError) -> TextgraphError:
        return kind(f"{cause} {self._done} {_RESUME}" if self._done.calls else cause)
