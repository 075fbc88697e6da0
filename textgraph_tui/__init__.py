"""Classify text with graphs."""
