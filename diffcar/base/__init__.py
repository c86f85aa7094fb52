"""What every layer shares: errors, the dial declaration, vectors and safe math."""
