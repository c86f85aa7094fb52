"""A file for each command: its flags, one call of the library, and what it prints."""
