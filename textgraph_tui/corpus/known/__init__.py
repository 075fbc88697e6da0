"""The corpora that textgraph knows by name, and their downloads."""
