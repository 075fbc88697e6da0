"""The Python API, which the root of the package exports and docs/python.md describes.

Wherever a function takes a `run`, that is a run's folder, its name in `textgraph runs`, or the
classifier that `train` or `load` returned. A classifier keeps its run open between calls.
"""
