"""Features of texts that need no labels, for the default model and for labelling."""
