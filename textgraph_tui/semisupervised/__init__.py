"""Semi-supervised learning on a graph of documents, from few labels or from class names."""
