"""The fit's numerics: its loss, its optimizers, and the stages of its search."""
