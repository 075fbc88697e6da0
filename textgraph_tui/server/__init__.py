"""The HTTP service, a face on a fitted model. It needs the `serve` extra."""
