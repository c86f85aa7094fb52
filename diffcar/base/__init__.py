"""What every layer shares: errors, the dial declaration, vectors, safe math and threads."""
