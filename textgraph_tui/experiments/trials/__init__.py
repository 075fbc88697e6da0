"""Runs that are made in child processes, here or on a cluster."""
