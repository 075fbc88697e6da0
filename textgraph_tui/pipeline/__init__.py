"""The jobs that wire the layers together: check, build a graph, train."""
