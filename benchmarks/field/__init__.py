"""Users' situations, with each printed figure beside the truth. docs/scores.md has the results."""
