"""The default model's frozen encoders: which of them are used, and their joined embeddings."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from textgraph_tui.classification.label_spaces import Decisions
from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.config.settings import encoder_names
from textgraph_tui.events import Listener, silent
from textgraph_tui.features.encoder_weights import (
    PRIOR_OF_WORDS,
    accuracy_left_out,
    encoder_weights,
)
from textgraph_tui.features.languages import legible_share
from textgraph_tui.features.views import Documents, select_texts
from textgraph_tui.nn.encoder.embeddings import FrozenEncoder
from textgraph_tui.ops.dense import single_threaded_blas, unit_length
from textgraph_tui.stages import Context, EncoderDetails
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under
from textgraph_tui.utils.display import percent

_LEAST_LEGIBLE = 0.5
_SAMPLE = 1000  # texts, to weigh the encoders on
_LEAST_SCORED = 30  # labels
_TIMED_CHARACTERS = 1500


@dataclass(frozen=True)
class JoinedEncoder:
    """Several encoders side by side. Each is centred, since some put all texts in a narrow cone."""

    members: Sequence[FrozenEncoder]
    means: Sequence[Floats]
    shares: Floats  # of a cosine similarity

    def __call__(self, texts: Sequence[str], report: Listener = silent) -> Floats:
        parts = zip(self.members, self.means, np.sqrt(self.shares), strict=True)
        return np.hstack(
            [scale * unit_length(member(texts, report) - mean) for member, mean, scale in parts]
        )

    @property
    def details(self) -> EncoderDetails:
        return joined_details(self.members)

    def to_arrays(self) -> Arrays:
        arrays = {"shares": self.shares} | {f"means.{at}": x for at, x in enumerate(self.means)}
        for at, member in enumerate(self.members):
            arrays |= prefixed(str(at), member.to_arrays())
        return arrays

    @classmethod
    def restore(cls, state: Arrays, context: Context) -> Self:
        places = range(len(state["shares"]))
        members = [FrozenEncoder.restore(under(str(at), state), context) for at in places]
        return cls(members, [state[f"means.{at}"] for at in places], state["shares"])


Embedder = FrozenEncoder | JoinedEncoder


def restore_encoder(state: Arrays, context: Context) -> Embedder:
    """The inverse of either kind's `to_arrays`."""
    return (JoinedEncoder if "shares" in state else FrozenEncoder).restore(state, context)


def joined_details(members: Sequence[FrozenEncoder]) -> EncoderDetails:
    """What a run records of these encoders. Several have their values joined as their names are."""
    details = [each.details for each in members]

    def joined(values: list[str]) -> str:
        return "+".join(values) if any(values) else ""

    return EncoderDetails(
        joined([each.revision or "" for each in details]) or None,
        joined([each.pooling for each in details]),
        joined([each.prefix for each in details]),
        details[0].assumed if len(details) == 1 else {},  # a setting would hold for them all
    )


class EncoderChoice:
    """The encoders that were asked for, narrowed to those that help.

    Attributes:
        kept: Those that are left, by name.
        asked: The details of all that were asked for.
        weight: The sum of their weights, each from 0 to 1.
        remarks: Sentences that say what was dropped, and what the rest add and cost.
    """

    def __init__(self, settings: GraphLinearSettings, context: Context) -> None:
        names = encoder_names(context.encoder)
        self.kept = {name: FrozenEncoder.pretrained(name, settings, context) for name in names}
        self.asked = joined_details(list(self.kept.values()))
        self.weight, self._may_drop = 1.0, not settings.keep_encoder
        self._remarks: list[str] = []
        self._cost = ""

    @property
    def remarks(self) -> list[str]:
        return self._remarks + ([self._cost] if self._cost and self.kept else [])

    def drop_illegible(self, texts: Sequence[str]) -> None:
        """Drop those that were made for another script, which a few labels could not show."""
        for name, encoder in list(self.kept.items()) if self._may_drop else ():
            if (share := legible_share(encoder.tokenizer, texts)) < _LEAST_LEGIBLE:
                reason = f"it has subwords for only {percent(share, 0)} of the texts' letters"
                self.drop(name, f"{reason}. --encoder auto takes one for their language")

    def drop(self, name: str, reason: str) -> None:
        del self.kept[name]
        self._remarks.append(f"The encoder {name} is not used: {reason}.")

    def weigh(
        self,
        documents: Documents,
        labelled: Indices,
        targets: Decisions,
        against_words: bool,
        report: Listener,
    ) -> Embedder | None:
        """Weigh the encoders on a sample, and join those that keep a weight.

        Args:
            documents: The graph's.
            labelled: The nodes that have labels. There may be none.
            targets: Their labels.
            against_words: Whether the words alone may win. Stacking finds that out for itself.
            report: Receives progress.
        """
        weights, means = np.ones(len(self.kept), np.float32), []
        if len(self.kept) > 1 or (against_words and len(labelled)):
            random = np.random.default_rng(0)
            drawn = random.permutation(len(labelled))[:_SAMPLE]
            others = np.setdiff1d(documents.nodes, labelled)
            rows = np.r_[labelled[drawn], random.permutation(others)[: _SAMPLE - len(drawn)]]
            texts = select_texts(documents.views.texts, rows)
            blocks = [encoder(texts, report) for encoder in self.kept.values()]
            means = [block.mean(axis=0) for block in blocks]
            if len(drawn):
                with single_threaded_blas():
                    weights = self._weights(
                        documents.take(rows), blocks, targets[drawn], against_words
                    )
        for name, weight in zip(list(self.kept), weights, strict=True):
            if not weight:
                self.drop(name, "the labels are better told apart without it")
        self.weight = float(weights.sum())
        self._measure_cost(documents.views.texts())
        if len(members := list(self.kept.values())) < 2:
            return members[0] if members else None
        shares = weights[weights > 0] / weights.sum()
        listed = (f"{name} {percent(x, 0)}" for name, x in zip(self.kept, shares, strict=True))
        self._remarks.append(f"Joined encoders: {', '.join(listed)}.")
        return JoinedEncoder(members, list(compress(means, weights)), shares)

    def _weights(
        self, sample: Documents, blocks: list[Floats], targets: Decisions, against_words: bool
    ) -> Floats:
        """The sample's first rows are those of the `targets`."""

        def cosines(vectors: Floats) -> Floats:
            rows = unit_length(vectors[: len(targets)] - vectors.mean(axis=0))
            return rows @ rows.T

        tf_idf = sample.views["words"][: len(targets)]
        words = ((tf_idf @ tf_idf.T).toarray() + cosines(sample.views.vectors("words"))) / 2
        evidence = words, list(map(cosines, blocks)), targets
        weights = encoder_weights(*evidence, PRIOR_OF_WORDS if against_words else 0)
        if not self._may_drop:
            weights = np.ones_like(weights)
        can_score = len(targets) >= max(_LEAST_SCORED, 2 * targets.shape[1])
        if against_words and weights.any() and can_score:
            before, after = (
                percent(accuracy_left_out(*evidence, x)) for x in (0 * weights, weights)
            )
            self._remarks.append(
                f"From the labelled texts alone, the encoder takes the leave-one-out accuracy "
                f"from {before} to {after}."
            )
        return weights

    def _measure_cost(self, texts: list[str]) -> None:
        spaced = texts[:: 1 + len(texts) // 32]
        sample = spaced[: 1 + np.searchsorted(np.cumsum([*map(len, spaced)]), _TIMED_CHARACTERS)]
        seconds = size = 0.0
        for encoder in self.kept.values():
            encoder.embed(["warm up"])
            started = time.process_time()
            encoder.embed(sample)
            seconds += time.process_time() - started
            size += sum(each.nbytes for each in encoder.to_arrays().values())
        self._cost = (
            f"The encoder costs {size / 1e6:.0f} MB, and {1000 * seconds / len(sample):.1f} ms "
            "of processor time a text. "
            "`export-model --without-encoder` distils it away."
        )
