"""The terminal app. It shows what the layers below compute, and computes nothing itself."""
