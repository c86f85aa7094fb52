"""The live tuning page: its server, and what that keeps."""
