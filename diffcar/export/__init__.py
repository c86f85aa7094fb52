"""The forces of a tick as C or C#, for a game that has its own rigid body and casts.

`functions` has what a game calls, written in JAX on the structures of `interface` and `dials`.
`routines` traces each into a graph, and `statements` turns that into lines of code. `c` and
`csharp` put those into the `templates`, and `export` writes the files.
"""

from diffcar.export.export import ExportResult, export_car
