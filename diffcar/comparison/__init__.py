"""What differs between two cars."""
