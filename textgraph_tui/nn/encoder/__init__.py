"""Hugging Face encoders: loading, pooling, fine-tuning, and running them without torch."""
