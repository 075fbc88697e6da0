"""Measurements on the real corpora. Run each as `python -m benchmarks.NAME`."""
