"""TensorGCN, and the three graphs that it shares with its merged baseline."""
