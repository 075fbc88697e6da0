"""k-means that is fitted on a sample."""

import warnings

import numpy as np

from textgraph_tui.utils.arrays import Floats, Indices


def k_means(
    vectors: Floats,
    sample: Indices,
    count: int,
    seed: int,
    restarts: int = 1,
    iterations: int = 300,
) -> Indices:
    """Each row's cluster, from centres that are fitted on the rows `sample`.

    Clusters are numbered without gaps. There are fewer than `count` if few rows are distinct.
    """
    # Importing these takes a second, which the labelling screen should not wait for.
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    model = KMeans(min(count, len(sample)), n_init=restarts, max_iter=iterations, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # too few distinct points
        model.fit(vectors[sample])
    clusters: Indices = np.unique(model.predict(vectors), return_inverse=True)[1]
    return clusters
