"""The papers' tables: models by corpora by seeds, beside the published figures."""
