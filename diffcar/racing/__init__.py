"""A driver that follows a racing line, and the search for the line and pace of the fastest lap."""
