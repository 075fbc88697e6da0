"""The Python API, which the root of the package exports and docs/python.md describes."""
