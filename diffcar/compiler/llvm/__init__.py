"""From that graph to machine code."""
