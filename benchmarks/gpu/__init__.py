"""Checking and timing the CUDA path on a real GPU. docs/gpu.md describes it."""
