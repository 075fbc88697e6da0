"""The default model: stacked linear classifiers. See `model`."""
