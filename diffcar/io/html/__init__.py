"""HTML with no script and nothing to fetch, for reports and notebooks."""
