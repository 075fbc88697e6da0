"""Tokenisers, token ids and the vocabulary."""
