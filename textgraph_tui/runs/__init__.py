"""Run folders: what training leaves behind, and how it is read back."""
