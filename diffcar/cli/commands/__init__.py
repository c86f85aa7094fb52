"""The commands. Each is flags, a call of the library, and printing."""
