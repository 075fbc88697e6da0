"""Starting with few labels or none: topics, active learning and the labelling session."""
