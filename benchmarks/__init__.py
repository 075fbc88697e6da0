"""Measurements on the real corpora. Run `python -m benchmarks`, or `benchmarks.NAME` for one."""
