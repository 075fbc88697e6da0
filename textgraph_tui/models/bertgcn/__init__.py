"""BertGCN, and the joint training that BertGAT and MfeGCN inherit from it."""
