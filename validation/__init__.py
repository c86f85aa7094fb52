"""The checks behind docs/validation.md. The tests run them too."""
