"""What the user can choose. Flags, forms and validation are all made from these classes."""
