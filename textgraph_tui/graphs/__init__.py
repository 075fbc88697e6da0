"""Graphs of words and documents. The C++ kernels are called from here."""
