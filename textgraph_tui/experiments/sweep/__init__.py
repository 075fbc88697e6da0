"""Searches over models and settings."""
