"""Parts that screens share. Users' text reaches them as plain text, never as markup."""
