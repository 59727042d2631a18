"""Working copies: the notes as an ordinary folder, for an agent whose tools are a shell and files."""
