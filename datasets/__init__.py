"""A manifest for each known corpus. This folder is installed as `textgraph_tui.datasets`."""
