"""The designer's files, and the drafts that keep unsaved work."""
