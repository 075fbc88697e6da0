"""Reading corpora, and turning their text into word ids."""
