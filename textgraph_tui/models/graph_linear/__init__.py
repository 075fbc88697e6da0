"""The default model. `model` describes it."""
