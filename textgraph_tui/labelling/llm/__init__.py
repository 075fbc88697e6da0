"""`llm-label`: asking a language model about the texts that help most. It needs the `llm` extra."""

DEFAULT_TIMEOUT = 120.0  # seconds
