"""From the graph of `ir/` to machine code.

`schedule.py` orders the steps, and `layout.py` gives each value its place. `assembly.py` and
`entry.py` write LLVM's assembly, which `machine.py` compiles and loads.
"""
