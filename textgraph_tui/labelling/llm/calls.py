"""The calls that were made to language models, as notes in a table's log of answers.

A call is noted before it is sent, so that no kill, and no second process, makes it twice.
"""

import hashlib
from pathlib import Path
from typing import Literal

import msgspec

from textgraph_tui.labelling.answers import AnswerLog
from textgraph_tui.runs.edits import Edit, Note, Record, Relabel, Step

# A call stays "sent" if the process ended first. One that is "unsent" cost nothing.
Outcome = Literal["sent", "unsent", "labelled", "discarded", "refused", "failed"]


class Call(msgspec.Struct, frozen=True, omit_defaults=True):
    """One text's call.

    Attributes:
        question: A digest of the model's name and the instructions.
    """

    question: str
    text: str
    outcome: Outcome
    label: str | None = None


class CallLog(AnswerLog):
    """A log of answers, with the calls that put one question to one model.

    Attributes:
        calls: Those that may have been paid for, by their texts.
    """

    def __init__(self, path: Path, llm: str, instructions: str) -> None:
        self._llm = llm
        self._question = hashlib.sha256(f"{llm}\n{instructions}".encode()).hexdigest()[:12]
        super().__init__(path)

    def claim(self, text: str, limit: int) -> bool:
        """Note that a call is about to be sent, unless it has been, or `limit` others have."""
        with self._editing():
            is_new = text not in self.calls and len(self.calls) < limit
            if is_new:
                self._append([self._note(text, "sent")])
            return is_new

    def settle(self, text: str, outcome: Outcome, label: str | None = None) -> None:
        """Note what came of a call, and add its label to the answers."""
        with self._editing():
            steps = [self._step({text: label})] if label else []
            self._append([self._note(text, outcome, label), *steps])

    def restore(self, labels: dict[str, str]) -> None:
        """Add these texts' labels to the answers again."""
        with self._editing():
            self._append([self._step(labels)])

    def _note(self, text: str, outcome: Outcome, label: str | None = None) -> Note:
        return Note("call", msgspec.to_builtins(Call(self._question, text, outcome, label)))

    def _step(self, labels: dict[str, str]) -> Step:
        """A step that continues this model's last, so that one undo takes all its answers back."""
        edits: list[Edit] = [Relabel([text], label, "model") for text, label in labels.items()]
        if self.steps and self.steps[-1].file == self._llm:
            return Step(edits, self.steps[-1].number, self._llm)
        return Step(edits, self._last_number + 1, self._llm)

    def _forget(self) -> None:
        super()._forget()
        self.calls: dict[str, Call] = {}

    def _apply(self, record: Record) -> None:
        match record:
            case Note("call", fields) if fields.get("question") == self._question:
                call = msgspec.convert(fields, Call)
                self.calls[call.text] = call
                if call.outcome == "unsent":
                    del self.calls[call.text]
            case _:
                super()._apply(record)
