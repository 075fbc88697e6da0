"""Fitting and scoring a model in memory. Nothing here knows of a run folder."""
