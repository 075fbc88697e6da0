"""The results page: its cells, their stored results, and the trials that they lack."""
