"""Builders of graphs over words and documents."""
