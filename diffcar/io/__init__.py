"""One way to read text, TOML, a table or a number, to write a file, and to show a table."""
