"""`base` has the interface. Every other file or folder is one row of the catalog."""
