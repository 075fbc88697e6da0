"""HTML and e-mail, read as a person sees them."""
