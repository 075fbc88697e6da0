"""Helpers that know nothing of text or graphs: atomic writes, caches, paths, locks, memory."""
