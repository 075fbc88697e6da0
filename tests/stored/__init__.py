"""What released versions wrote and offered, and the scripts that record it."""
