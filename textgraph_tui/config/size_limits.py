"""The sizes at which the default model changes its method. docs/graph-linear.md explains them."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class ShardSize:
    documents: int
    tokens: int

    def count(self, documents: int, tokens: int) -> int:
        """How many shards of this size a corpus needs."""
        return math.ceil(max(documents / self.documents, tokens / self.tokens, 1))


@dataclass(frozen=True)
class SizeLimits:
    # Labels are few below this many a class, which are too few to weigh several learners on.
    few_labels_per_class: int = 50
    # Up to this many a class, propagation over a sample of a pool can still add to stacking.
    labels_per_class_for_both: int = 400
    pool_beside_stacking: int = 4000
    # Unlabelled documents are a pool to learn from if there are this many for each label.
    pool_per_label: float = 0.5

    # Only this many words, the most frequent, get vectors.
    words_with_vectors: int = 40_000
    # Beyond these, n-grams and word vectors come from a sample of the documents.
    counted_tokens: int = 12_000_000
    counted_characters: int = 4_000_000
    # Words' trigrams lower the loss a little, and triple the subword features of a long text.
    tokens_for_trigrams: int = 1_500_000
    # Word vectors take half of a fit, and from this size a final fit keeps the earlier ones.
    tokens_to_keep_vectors: int = 150_000

    # Weight tables are sparse beyond both of these.
    dense_classes: int = 32
    dense_weights: int = 4_000_000
    # An SVM fits many classes in batches, whose dense weights number about this many.
    batch_weights: int = 8_000_000
    # A warm start keeps a dual variable for each document and class, up to this many.
    duals: int = 4_000_000
    # Documents are scored this many at a time.
    scored_at_once: int = 2048

    # The kernel over an encoder's embeddings has a landmark for three labels, up to this many.
    landmarks: int = 4096

    # What fits in memory with every view at once, and with one learner's sparse views.
    all_views: ShardSize = ShardSize(250_000, 30_000_000)
    sparse_views: ShardSize = ShardSize(2_500_000, 40_000_000)
    # What cross-validation needs, to tell which learners are worth fitting.
    sample: ShardSize = ShardSize(125_000, 12_000_000)

    # A larger pool's neighbours are approximate, and its vectors are projected to this width.
    exact_neighbors: int = 20_000
    projected_width: int = 384
    # The student of propagation is fitted on at most this many documents, and the labelled ones.
    student_documents: int = 50_000
    # From this many unlabelled documents, it never sees the few on which it is calibrated.
    pool_to_hold_out: int = 5000
    # Stacking revises a model's labels up to this many documents, and documents times classes.
    revised_documents: int = 100_000
    revised_scores: int = 20_000_000


# Read it as `size_limits.CURRENT`, so that a test can replace it.
CURRENT = SizeLimits()
