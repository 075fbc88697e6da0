"""Outside language resources: word vectors, the dependency parser and WordNet."""
