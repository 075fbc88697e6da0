"""The strategy for many labels: a weighted sum of base learners (stacking, Wolpert 1992).

    logits = Σ_k weight_k × base_learner_k(x)

Cross-validation sets the weights, drops the learners that do not help, and calibrates the
probabilities. The learners' sum is one `Scorer`, which is linear in all but an encoder's
embeddings. An encoder that does not earn its cost is dropped.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from itertools import chain

from textgraph_tui.config import size_limits
from textgraph_tui.corpus.batches import Examples
from textgraph_tui.events import LearnerAdded, OnProgress
from textgraph_tui.features.characters import subword_lengths, subword_matrix
from textgraph_tui.features.featurizer import Featurizer
from textgraph_tui.features.views import Documents
from textgraph_tui.models.graph_linear.blend import Blend
from textgraph_tui.models.graph_linear.fitter import Fitter
from textgraph_tui.models.graph_linear.folds import StackingFolds, StackingWeights
from textgraph_tui.models.graph_linear.head import Head
from textgraph_tui.models.graph_linear.learners import (
    KERNEL,
    LEARNERS,
    by_supervision,
    fit_closed_form,
    usable_learners,
)
from textgraph_tui.models.graph_linear.revision import Reviser
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.models.graph_linear.sharding import ShardedFitter, draw_sample, shard_count
from textgraph_tui.models.graph_linear.strategy import Strategy, Trainee
from textgraph_tui.models.graph_linear.training_data import Labelled, TrainingFeatures, sample_of
from textgraph_tui.semisupervised.links import LinkEvidence, estimate_homophily
from textgraph_tui.stages import Stage, Task, TrainingScore
from textgraph_tui.utils.arrays import Arrays

# Most bigrams are too rare to recur in a sample, so it underrates these.
_UNDERRATED_BY_SAMPLE = {"word pairs", "neighbours by rare pairs"}
# A corpus in shards weighs its learners on so many documents, but no more than one in so many.
_HELD_OUT, _MIN_PARTS = 5000, 10


class Stacking(Strategy):
    """Cross-validates the base learners, and then fits those that earned a weight.

    Where the corpus needs shards, cross-validation is on a sample, and only chooses the learners.
    More documents help some far more than others, so their weights are fitted afterwards, on a few
    documents that the shards leave out.
    """

    def __init__(self, task: Task, featurizer: Featurizer, graph: Documents) -> None:
        super().__init__(task, featurizer, graph)
        lengths = subword_lengths(len(task.graph_tokens.ids))
        subwords = cache(partial(subword_matrix, task.vocabulary.words, lengths))
        self._features = TrainingFeatures(graph, subwords, self.context.seed, len(graph.nodes))
        self._titles = usable_learners(graph, featurizer.settings)
        self._keeps_encoder = featurizer.settings.keep_encoder
        self._training = self._labels_of(task.training)
        # Not for cross-validation, whose folds would learn of the labels that they hold out.
        self._revised = Reviser(task, featurizer, graph)
        self._fitter = self._fitter_for(self._features)
        self._needs_shards = shard_count(size_limits.CURRENT.all_views, self._features) > 1
        self._sharded: ShardedFitter | None = None
        self._validation: CrossValidator | None = None

    def stages(self, model: Trainee) -> Iterator[Stage]:
        sample = sample_of(self.task.training)

        def cross_validate(progress: OnProgress) -> TrainingScore:
            model.head = self._cross_validate()
            return TrainingScore.of(model, sample)

        def fit(progress: OnProgress) -> TrainingScore:
            self._validation = None
            if folds:
                model.head = self._fit_and_weigh(folds, model.head)
            else:
                model.head = self.fit(self.task.training, model.head)
            return TrainingScore.of(model, sample)

        yield Stage("cross-validation", cross_validate, stateful=[self._fitter, self.out_of_fold])
        is_read = any(LEARNERS[name].reads_encoder for name in chain(*self._needed(model.head)))
        if self.featurizer.encoder and not (is_read or self._keeps_encoder):
            self.featurizer.drop_encoder("it adds too little to the words")
        folds = self._weighing_fold()
        self._use_shards(first=folds.training_sets[0] if folds else self._training)
        yield Stage("fitting", fit, stateful=[self._fitter])

    def fit(self, examples: Examples, earlier: Head) -> Head:
        return self._fit(
            self._labels_of(examples if self._sharded else self._revised(examples)), earlier
        )

    def fit_like(self, earlier: Head, warm_start: Arrays) -> Head:
        self._use_shards(first=self._training)
        if not self._sharded:
            self._fitter.start_from(warm_start)
        return self.fit(self.task.training, earlier)

    def partial_head(self) -> Head | None:
        return self._validation.head() if self._validation else None

    def close(self) -> Arrays:
        super().close()
        return self._fitter.state_dict()

    def _cross_validate(self) -> Head:
        fitter, labelled = self._fitter, self._training
        if self._needs_shards:
            features, labelled = draw_sample(self._features, labelled)
            fitter = self._fitter_for(features)
        self._validation = CrossValidator(fitter, labelled, self._keeps_encoder)
        self._validation.run()
        head = self._validation.head()
        assert head and head.stacking
        if not self._needs_shards:  # so large a corpus has enough validation documents
            self.out_of_fold.predictions = self._validation.folds.predictions(head.stacking)
            fitter.keep_only(self._needed(head)[0])
        return head

    def _fit(self, labelled: Labelled, earlier: Head) -> Head:
        """Fit the learners that have a weight in `earlier`, and sum them."""
        weights, fitter = earlier.stacking, self._sharded or self._fitter
        assert weights
        supervised, semi_supervised = self._needed(earlier)
        fits = fitter.fit_supervised(supervised, labelled)
        if semi_supervised:
            teacher = weights.supervised.combine(fits)
            fits |= fitter.fit_semi_supervised(semi_supervised, labelled, teacher)
        return self._head(weights, fits, labelled, earlier.scale)

    def _fit_and_weigh(self, folds: StackingFolds, earlier: Head) -> Head:
        """Fit the chosen learners on the one training set of `folds`, and weigh them anew."""

        def blend_with(added: dict[str, Scorer]) -> Blend:
            for name, scorer in added.items():
                folds.add(name, [scorer])
            return folds.blend()

        assert self._sharded
        [training] = folds.training_sets
        supervised, semi_supervised = self._needed(earlier, _UNDERRATED_BY_SAMPLE)
        fits = self._sharded.fit_supervised(supervised, training)
        teacher, more = blend_with(fits), {}
        if semi_supervised:
            more = self._sharded.fit_semi_supervised(
                semi_supervised, training, teacher.combine(fits)
            )
        weights = folds.stacking_weights(teacher, blend_with(more), self._titles)
        assert earlier.stacking
        weights = replace(weights, encoder_effect=earlier.stacking.encoder_effect)
        return self._head(weights, fits | more, self._training, earlier.scale)

    def _head(
        self, weights: StackingWeights, fits: dict[str, Scorer], labelled: Labelled, scale: float
    ) -> Head:
        """The learners' sum, with the evidence of any links."""
        head = Head(self.finished(weights.final.combine(fits)), weights)
        if self.task.links is not None:
            known = self.context.label_space.probabilities(head.logits(self.graph))
            known[labelled.rows] = labelled.targets
            evidence = LinkEvidence.fit(known, estimate_homophily(self.task.links, known))
            head = replace(head, links=evidence)
        return replace(head, scale=scale)

    def _needed(self, head: Head, also: Collection[str] = ()) -> tuple[list[str], list[str]]:
        """The supervised learners to fit, for the blend or for pseudo-labels, and the others."""
        assert head.stacking
        needed = {*head.stacking.final.weights, *also} & self._titles.keys()
        if any(LEARNERS[name].is_semi_supervised for name in needed):
            needed.update(head.stacking.supervised.weights)
        return by_supervision(name for name in self._titles if name in needed)

    def _weighing_fold(self) -> StackingFolds | None:
        """Documents to weigh the learners on, if cross-validation had only some of the labels."""
        features, labelled, sample = self._features, self._training, size_limits.CURRENT.sample
        if not self._needs_shards or shard_count(sample, features, labelled.rows) == 1:
            return None
        parts = max(_MIN_PARTS, len(labelled) // _HELD_OUT)
        return StackingFolds(features, labelled, self.context.label_space, hold_out_one_in=parts)

    def _use_shards(self, first: Labelled) -> None:
        if self._needs_shards:
            self._sharded = ShardedFitter(self._fitter, self._training, first)

    def _fitter_for(self, features: TrainingFeatures) -> Fitter:
        return Fitter(features, self._titles, self.context.label_space, self.task.report)

    def _labels_of(self, examples: Examples) -> Labelled:
        return Labelled.of(examples, self.context.label_space, self.context.classes)


class CrossValidator:
    """Fits each learner on each fold, and blends them. A held-out document stays in the graph."""

    def __init__(self, fitter: Fitter, labelled: Labelled, keeps_encoder: bool = False) -> None:
        self.folds = StackingFolds(fitter.features, labelled, fitter.label_space)
        self._fitter, self._keeps_encoder = fitter, keeps_encoder
        self._encoder_effect: tuple[float, float] | None = None
        self._fits: dict[str, list[Scorer]] = {}  # by learner, for each fold
        self._supervised: Blend | None = None
        self._blend: Blend | None = None  # of the learners that are done

    def run(self) -> None:
        """Add the supervised learners, and then those that learn from their pseudo-labels."""
        fitter, training_sets = self._fitter, self.folds.training_sets
        supervised, semi_supervised = by_supervision(fitter.titles)

        def fit_on_labels(name: str, progress: OnProgress) -> list[Scorer]:
            return [fitter.fit_learner(name, each, progress) for each in training_sets]

        def fit_on_pseudo_labels(name: str, progress: OnProgress) -> list[Scorer]:
            progress(0)
            return [fit_closed_form(name, fitter.features, each) for each in labels]

        teacher = self._add(supervised, fit_on_labels)
        if KERNEL in supervised and (plain := self._better_without_encoder(teacher)):
            self.folds.forget(KERNEL)
            self._blend = teacher = plain
            semi_supervised = [name for name in semi_supervised if not LEARNERS[name].reads_encoder]
        self._supervised = teacher
        if semi_supervised:
            labels = [
                fitter.label_matrix(training, teacher.combine(self._fold(number)))
                for number, training in enumerate(training_sets)
            ]
            self._add(semi_supervised, fit_on_pseudo_labels)
        self._fits = {name: scorers[:1] for name, scorers in self._fits.items()}

    def head(self) -> Head | None:
        """The blend of the learners that are done, as the first fold trained them."""
        if (blend := self._blend) is None:
            return None
        weights = self.folds.stacking_weights(self._supervised or blend, blend, self._fitter.titles)
        weights = replace(weights, encoder_effect=self._encoder_effect)
        return Head(blend.combine(self._fold(0)), weights)

    def _better_without_encoder(self, blend: Blend) -> Blend | None:
        """Measure what the kernel adds, and return the blend without it if that is too little."""
        folds, plain = self.folds, self.folds.blend_without(KERNEL)
        before, after = (folds.accuracy(each(folds.scores)) for each in (plain, blend))
        if before is not None and after is not None:
            self._encoder_effect = before, after
        return None if self._keeps_encoder or folds.is_worthwhile(blend, plain) else plain

    def _add(self, names: list[str], fit: Callable[[str, OnProgress], list[Scorer]]) -> Blend:
        """Add these learners one by one, report each, and return the blend of all so far."""
        folds, titles = self.folds, self._fitter.titles
        with closing(self._fitter.map("Cross-validating", fit, names)) as results:
            for name, scorers in zip(names, results, strict=True):
                self._fits[name] = scorers
                folds.add(name, scorers)
                self._blend = blend = folds.blend(rough=name != names[-1])
                alone, blended = folds.accuracy_alone(name), folds.accuracy(blend(folds.scores))
                if alone is not None and blended is not None:
                    step, steps = len(self._fits), len(titles)
                    self._fitter.report(LearnerAdded(titles[name], step, steps, alone, blended))
        return blend

    def _fold(self, number: int) -> dict[str, Scorer]:
        return {name: scorers[number] for name, scorers in self._fits.items()}
