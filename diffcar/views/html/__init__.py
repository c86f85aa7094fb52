"""Results as HTML: the report, and tables in a notebook. No script, and nothing to fetch."""
