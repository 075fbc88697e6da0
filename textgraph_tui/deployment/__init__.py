"""Putting a model to work: exporting it, labelling files and shards, and evaluating it."""
