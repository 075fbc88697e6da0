"""The part of the model that labels teach: from documents' features to calibrated logits."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.classification.calibration import TemperatureScaling
from textgraph_tui.corpus.text.tokenizers import Tokenizer
from textgraph_tui.features.views import Documents
from textgraph_tui.models.base import Contributions
from textgraph_tui.models.graph_linear.contributions import (
    character_contributions,
    unknown_word_contributions,
    word_contributions,
)
from textgraph_tui.models.graph_linear.folds import StackingWeights
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.semisupervised.links import LinkEvidence
from textgraph_tui.semisupervised.provenance import PoolSummary
from textgraph_tui.utils.arrays import Arrays, Floats, array_of_text, prefixed, text_of_array, under
from textgraph_tui.utils.display import percent


@dataclass(frozen=True)
class Head:
    """logits = scale × (scores / temperature + the evidence of the user's links)."""

    scorer: Scorer
    stacking: StackingWeights | None = None  # from stacking; it has the temperature
    links: LinkEvidence | None = None
    scale: float = 1.0
    pool: PoolSummary | None = None  # from propagation
    word_share: float = 0.0  # of the regression on words, in propagation's pseudo-labels

    def logits(self, documents: Documents, links: csr_array | None = None) -> Floats:
        return self.calibrated(self.scorer.in_chunks(documents), links)

    def calibrated(self, scores: Floats, links: csr_array | None) -> Floats:
        """The logits for these scores, which it overwrites."""
        scores *= self._inverse_temperatures(scores)
        if links is not None:
            scores += self._link_logits(links)
        scores *= self.scale
        return scores

    def contributions(
        self, document: Documents, links: csr_array | None, tokenizer: Tokenizer
    ) -> Contributions:
        """One document's logits, split among its words."""
        factor = self._inverse_temperatures(self.scorer(document)).item()
        of_links = self._link_logits(links)[0]
        remainder = factor * self.scorer.remainder(document.embeddings)[0] + of_links
        rest = "the encoder" if document.embeddings.size else "the class's bias"
        if of_links.any():
            rest += " with the links"
        words, values = word_contributions(self.scorer, document)
        spelled = character_contributions(self.scorer, document, tokenizer)
        for word, each in unknown_word_contributions(self.scorer, document).items():
            spelled[word] = spelled.get(word, 0) + each
        scale = self.scale * factor
        by_token = {token: scale * each for token, each in spelled.items()}
        return Contributions(words, scale * values, self.scale * remainder, rest, by_token)

    def findings(self) -> list[str]:
        """Sentences that say what was learnt from."""
        if self.stacking is None:
            return self.pool.findings() if self.pool else []
        ranked = sorted(self.stacking.importances.items(), key=lambda item: -item[1])
        listed = ", ".join(f"{name} {percent(share, 0)}" for name, share in ranked)
        findings = [f"Base learners: {listed}."]
        if effect := self.stacking.encoder_effect:
            before, after = map(percent, effect)
            findings.append(
                f"In cross-validation, the encoder takes the accuracy from {before} to {after}."
            )
        return findings

    def state_dict(self) -> Arrays:
        return {
            **prefixed("scorer", self.scorer.state_dict()),
            **({"stacking": array_of_text(self.stacking.to_json())} if self.stacking else {}),
            **({"pool_links": self.links.messages} if self.links else {}),
            **prefixed("pool", self.pool.state_dict() if self.pool else {}),
            **({"word_share": np.array([self.word_share])} if self.word_share else {}),
            "scale": np.array([self.scale]),
        }

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        stacking, links, pool = state.get("stacking"), state.get("pool_links"), under("pool", state)
        return cls(
            Scorer.restore(under("scorer", state)),
            None if stacking is None else StackingWeights.from_json(text_of_array(stacking)),
            None if links is None else LinkEvidence(links),
            state["scale"].item(),
            PoolSummary.restore(pool) if pool else None,
            state["word_share"].item() if "word_share" in state else 0.0,
        )

    def _inverse_temperatures(self, scores: Floats) -> Floats:
        """A column, with a factor for each document."""
        temperature = self.stacking.temperature if self.stacking else TemperatureScaling()
        return temperature.factors(scores)

    def _link_logits(self, links: csr_array | None) -> Floats:
        if self.links is None or links is None:
            return np.zeros((1, len(self.scorer.bias)), np.float32)
        return self.links(links)
