"""Hugging Face transformer encoders: loading, pooling and fine-tuning."""
