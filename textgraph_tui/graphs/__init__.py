"""Graphs of words and documents. Only this package calls the C++ extension."""
