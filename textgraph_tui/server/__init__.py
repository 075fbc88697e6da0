"""The HTTP service, a front end to a fitted model. It needs the `serve` extra."""
