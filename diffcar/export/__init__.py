"""The forces of a tick as C or C#, for a game that has its own rigid body and casts.

`functions` are JAX, on the structures of `interface` and `dials`. Then:
routines (traced) → statements → c, csharp (with the loaders in `templates`)
"""
