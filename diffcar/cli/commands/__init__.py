"""Each command is its flags, one call of the library, and what it prints."""
